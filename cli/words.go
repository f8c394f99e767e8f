package cli

import (
	"cmp"
	"slices"
	"strings"

	"nopy/resolve"
	"nopy/resolve/values"
)

// splitWords sorts positional words into cubes and KEY=value overrides. Those after -- are kept apart once a cube is named.
func (a *app) splitWords(words []string) (request resolve.Request, err error) {
	dashes := max(0, len(words)-a.afterDashes)
	if err := addWords(&request, words[:dashes]); err != nil || dashes == len(words) {
		return request, err
	}
	if request.Cubes != nil {
		request.Arguments = words[dashes:]
		return request, nil
	}
	return request, addWords(&request, words[dashes:])
}

func addWords(request *resolve.Request, words []string) error {
	for _, word := range words {
		switch name, text, assigns := strings.Cut(word, "="); {
		case name == "":
			return usageErrorf("an argument is empty or starts with =")
		case assigns && slices.ContainsFunc(request.Overrides, func(earlier values.Override) bool { return earlier.Name == name && earlier.Text != text }):
			return usageErrorf("%s= is given twice, with different values", name)
		case assigns:
			request.Overrides = append(request.Overrides, values.Override{Name: name, Text: text})
		default:
			request.Cubes = append(request.Cubes, word)
		}
	}
	return nil
}

// readNames turns the words of a request, as they were typed in the working directory, into the project's ids.
func (a *app) readNames(project resolve.Project, request *resolve.Request) error {
	if err := cmp.Or(a.checkSpelling(project, request.Cubes), a.placeArguments(project, request)); err != nil {
		return err
	}
	typed, here := request.Overrides, a.taskFileHere(project)
	request.Cubes = a.idsOf(project, request.Cubes)
	request.Overrides = nil
	for _, override := range typed {
		if err := addWords(request, []string{here.LookupKey(override.Name) + "=" + override.Text}); err != nil {
			return err
		}
	}
	return nil
}

// placeArguments leaves the words after -- to the last task. Where no task is named, they are more cubes and values.
func (a *app) placeArguments(project resolve.Project, request *resolve.Request) error {
	words := request.Arguments
	if words == nil {
		return nil
	}
	ids := a.idsOf(project, request.Cubes)
	last := ids[len(ids)-1]
	if cube := project.Catalog[last]; cube != nil && cube.Task != nil && cube.Task.Run != "" {
		return nil
	}
	if err := project.CheckNames(ids); err != nil {
		return err
	}
	if slices.ContainsFunc(ids, func(id string) bool { return project.Catalog[id] != nil && project.Catalog[id].Task != nil }) {
		return usageErrorf("the words after -- are for the last name, and %s has no run to take them", last)
	}
	request.Arguments = nil
	return addWords(request, words)
}
