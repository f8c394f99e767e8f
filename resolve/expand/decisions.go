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

// noteDecision keeps the late values on which a step's hooks of one kind rest. meetings are those of their requests.
func (e *expander) noteDecision(node *Node, subject hooks.Subject, result *hooks.Result, meetings []*Meeting) {
	decision := &Decision{Kind: subject.Kind}
	passed := awaitsOf(meetings)
	for _, await := range slices.Concat(decision.noteKeys(node, result), e.calledFor(node, subject, result, passed)) {
		_, isPassed := passed[await.Text]
		isNew := decision.add(await)
		if isNew && !isPassed {
			decision.Unpassed = append(decision.Unpassed, await.Text)
		}
	}
	// Nothing shows whether a hook has gone by a reference from the top of its file, so each one that stands for a step counts.
	for _, text := range subject.Manifest.References {
		references, _ := text.References() // output() has checked it
		await, err := e.awaitOf(node, references[0], passed)
		if err == nil && await.Sources.Nodes != nil && decision.add(await) {
			decision.Ambient = append(decision.Ambient, text)
		}
	}
	if (decision.Awaits != nil || decision.OpenKeys != nil) && !e.NoDeps {
		node.Decisions = append(node.Decisions, decision)
	}
}

// add reports whether a reference is new. Each counts once, for the steps that it stood for first.
func (d *Decision) add(await Await) bool {
	if slices.ContainsFunc(d.Awaits, func(other Await) bool { return other.Text == await.Text }) {
		return false
	}
	d.Awaits = append(d.Awaits, await)
	return true
}

// noteKeys keeps the open keys that hooks have read, and returns what the other keys that they have read await.
func (d *Decision) noteKeys(node *Node, result *hooks.Result) (awaits []Await) {
	for _, variable := range node.Values.Variables {
		if !result.HasRead(variable.Key) {
			continue
		}
		if variable.Open {
			d.OpenKeys = append(d.OpenKeys, variable.Key)
		}
		for _, await := range node.Awaits {
			if variable.Awaited && strings.Contains(string(variable.Input), string(await.Text)) {
				awaits = append(awaits, await)
			}
		}
	}
	return awaits
}

// calledFor returns what the references stand for that hooks have made with output().
func (e *expander) calledFor(node *Node, subject hooks.Subject, result *hooks.Result, passed map[vars.Value]Await) (awaits []Await) {
	for _, reference := range result.Outputs {
		await, err := e.awaitOf(node, reference, passed)
		// After a problem, or where a missing value hides requests, the step that it means may just not have been planned.
		if err == nil && await.Sources.Nodes == nil && !e.SideBySide && !node.Partial && e.problems == nil {
			err = fmt.Errorf("no step of %s is planned by then\nask for that cube, or call output() only where its value is needed", reference.Cube)
		}
		if err != nil {
			e.report(fmt.Errorf("%s: output() refers to %s: %w", subject.Place(node.Cube), reference, err))
			continue
		}
		awaits = append(awaits, await)
	}
	return awaits
}

// awaitOf returns what a reference stands for in the first step that is given it, or else at this point of the plan.
func (e *expander) awaitOf(node *Node, reference vars.Reference, passed map[vars.Value]Await) (Await, error) {
	if await, isPassed := passed[reference.Text]; isPassed {
		return await, nil
	}
	sources, err := e.sourcesOf(reference, node.Host, node.Host)
	return Await{reference, sources}, err
}

func awaitsOf(meetings []*Meeting) map[vars.Value]Await {
	awaits := map[vars.Value]Await{}
	for _, meeting := range slices.Backward(meetings) {
		for _, await := range meeting.Node.Awaits {
			awaits[await.Text] = await
		}
	}
	return awaits
}

// dotenvRead is a hook's reading of a value from a dotenv file. All that such a hook leads to must be local.
type dotenvRead struct {
	hook     string
	variable plan.Variable
	// mayBeIndirect tells that the schema transforms all keys together, so that any may be made from this one.
	mayBeIndirect bool
}

func dotenvReadBy(node *Node, manifest *js.Manifest, result *hooks.Result, asked hooks.Request) *dotenvRead {
	for _, variable := range node.Values.Variables {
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
