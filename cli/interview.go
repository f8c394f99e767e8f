package cli

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"nopy/cli/prompt"
	"nopy/model/host"
	"nopy/model/vars"
	"nopy/project/catalog"
	"nopy/project/config"
	"nopy/resolve"
	"nopy/resolve/values"
)

// interview asks for what the command line leaves open, or says which flag would settle it.
type interview struct {
	*app
	unattended bool
	// asked is true once a person has answered something.
	asked bool
	// earlier is set in a watch, which asks nothing twice. forms counts how often this plan has had each form.
	earlier answers
	forms   map[string]int
}

// answers holds what was typed into each form, by its title, its keys and its number among equal ones.
type answers map[string]map[string]string

func (i *interview) possible() bool { return !i.unattended && i.terminal() != nil }

func (i *interview) pickCubes(project resolve.Project) ([]string, error) {
	if !i.possible() {
		return nil, errors.New("no cube is named, and nopy cannot ask\nname one, as in `nopy install CUBE --host HOST`; `nopy list` shows them")
	}
	var choices []prompt.Choice
	here := i.taskFileHere(project)
	for _, name := range project.Config.TargetNames() {
		choices = append(choices, prompt.Choice{ID: here.NameFor(name), Name: project.Config.Targets[name].String(), Source: "target"})
	}
	for _, cube := range project.Catalog.Sorted() {
		choices = append(choices, prompt.Choice{ID: here.NameFor(cube.ID), Name: cube.Name, Source: cube.Provenance()})
	}
	if choices == nil {
		return nil, errors.New("this project has no cubes\n`nopy create-cube --id ID` writes one")
	}
	choices = slices.DeleteFunc(choices, func(choice prompt.Choice) bool { return catalog.IsHidden(choice.ID) })
	if len(choices) == 0 {
		return nil, errors.New("every id in this project starts with _, so none is offered\nname one; `nopy list --all` shows them")
	}
	i.asked = true
	picked, err := i.terminal().Cubes(i.ctx, choices)
	return i.idsOf(project, picked), err
}

func (i *interview) pickHosts(conf *config.Config) ([]host.Host, error) {
	if !i.possible() {
		return nil, resolve.ErrNeedsHosts
	}
	if err := conf.ReadHosts(); err != nil {
		return nil, err
	}
	i.asked = true
	picked, err := i.terminal().Hosts(i.ctx, conf.HostNames(), func(typed string) error {
		_, err := i.hostsNamed(conf, []string{typed})
		return err
	})
	if err != nil {
		return nil, err
	}
	return i.hostsNamed(conf, picked)
}

func (i *interview) prompter() values.Prompter {
	if !i.possible() {
		return nil
	}
	return i
}

// Form puts a cube's form to the person at the terminal.
func (i *interview) Form(ctx context.Context, form vars.Form) (map[string]string, error) {
	i.asked = true
	if i.earlier == nil {
		return i.terminal().Form(ctx, form)
	}
	key := form.Title
	for _, question := range form.Questions {
		key += " " + question.Key
	}
	i.forms[key]++
	key += " " + strconv.Itoa(i.forms[key])
	if typed, wasAsked := i.earlier[key]; wasAsked {
		return typed, nil
	}
	typed, err := i.terminal().Form(ctx, form)
	if err == nil {
		i.earlier[key] = typed
	}
	return typed, err
}
