package expand

import (
	"fmt"
	"slices"
	"strings"

	"nopy/js"
	"nopy/model/plan"
	"nopy/model/vars"
	"nopy/resolve/hooks"
)

// addRecheck records which late values a step's hooks of one kind have read. bindings are those of their requests.
func (e *expander) addRecheck(node *Node, invocation hooks.Invocation, result *hooks.Result, bindings []*Binding) {
	recheck := &Recheck{Kind: invocation.Kind}
	// A reference stands for what it does in the first step that is given it, or else at this point of the plan.
	passed := map[vars.Value]*Group{}
	for _, binding := range slices.Backward(bindings) {
		for _, await := range binding.Node.Awaits {
			passed[await.Text] = await.Sources
		}
	}
	sourcesOf := func(reference vars.Reference) (*Group, error) {
		if sources := passed[reference.Text]; sources != nil {
			return sources, nil
		}
		return e.sourcesOf(reference, node.Host, node.Host)
	}
	recheck.addKeys(node, result)
	for _, reference := range result.Outputs {
		sources, err := sourcesOf(reference)
		// After a problem, or where a missing value hides requests, the step that it means may just not have been planned.
		if err == nil && sources.Nodes == nil && !e.InspectOnly && !node.Partial && e.problems == nil {
			err = fmt.Errorf("no step of %s is planned by then\nask for that cube, or call output() only where its value is needed", reference.Cube)
		}
		if err != nil {
			e.report(fmt.Errorf("%s: output() refers to %s: %w", invocation.Place(node.Cube), reference, err))
		}
		recheck.add(Await{reference, sources})
	}
	for _, await := range recheck.Awaits {
		if passed[await.Text] == nil {
			recheck.Unpassed = append(recheck.Unpassed, await.Text)
		}
	}
	// A hook may have used a reference that its file made while loading, and nothing shows that. So each one that refers to a step counts.
	for _, text := range invocation.Manifest.References {
		references, _ := text.References() // output() has checked it
		sources, err := sourcesOf(references[0])
		if err == nil && sources.Nodes != nil && recheck.add(Await{references[0], sources}) {
			recheck.Ambient = append(recheck.Ambient, text)
		}
	}
	if (recheck.Awaits != nil || recheck.OpenKeys != nil) && !e.NoDeps {
		node.Rechecks = append(node.Rechecks, recheck)
	}
}

// add reports whether a reference is new. Each counts once, for the steps that it stood for first.
func (r *Recheck) add(await Await) bool {
	isNew := !slices.ContainsFunc(r.Awaits, func(other Await) bool { return other.Text == await.Text })
	if isNew {
		r.Awaits = append(r.Awaits, await)
	}
	return isNew
}

// addKeys keeps the open keys that hooks have read, and what the other keys that they have read await.
func (r *Recheck) addKeys(node *Node, result *hooks.Result) {
	for _, variable := range result.Variables {
		if variable.Open {
			r.OpenKeys = append(r.OpenKeys, variable.Key)
		}
		for _, await := range node.Awaits {
			if variable.Awaited && strings.Contains(string(variable.Input), string(await.Text)) {
				r.add(await)
			}
		}
	}
}

// dotenvRead is a hook's reading of a value from a dotenv file. All that such a hook leads to must be local.
type dotenvRead struct {
	hook     string
	variable plan.Variable
	// mayBeIndirect tells that the schema transforms all keys together, so that any may be made from this one.
	mayBeIndirect bool
}

func dotenvReadBy(manifest *js.Manifest, result *hooks.Result, asked hooks.Request) *dotenvRead {
	for _, variable := range result.Variables {
		if variable.Is(vars.Dotenv) && slices.Contains(result.Read[asked.Hook], variable.Key) {
			return &dotenvRead{asked.Place, variable, manifest.TransformsWhole()}
		}
	}
	return nil
}

func (r *dotenvRead) refusal(cube *plan.Cube) error {
	place := r.variable.Winner().Place
	if r.mayBeIndirect {
		place += ", if only through the transform of its whole schema,"
	}
	return fmt.Errorf("%s: it reads %s from %s and leads to %s, but a dotenv file never changes a server\npass %[2]s=value, or set it in the config instead",
		r.hook, r.variable.Key, place, cube.ID)
}
