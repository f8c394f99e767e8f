package resolve

import (
	"cmp"
	"fmt"
	"maps"

	"nopy/model/plan"
	"nopy/model/vars"
)

// asking is one use of a way to ask for a cube, and so what an id stands for.
// The same request is the same asking, until it needs a step of its own once more.
type asking struct {
	cube *plan.Cube
	// params are as the schema reads them. The values of the drawn ones do not count for the id.
	params vars.Values
	drawn  map[string]string
	// named is true when the user asked, and not a cube.
	named bool
	// name is the id as far as can be told before every secret of the run is known.
	name string
	// fingerprint is equal for requests that are the same in every value.
	fingerprint string
	record      *record
	settled     *settled
	// step met the asking. Another asking may have made it.
	step *node
}

// askingOf returns the asking of a request, and gives the request's drawn parameters their recorded values.
func (g *graph) askingOf(wanted *draft) *asking {
	if wanted.asking != nil {
		return wanted.asking
	}
	wanted.fingerprint = fmt.Sprint(wanted.paramInputs().Fingerprint(), wanted.drawn, wanted.cube.ID)
	if wanted.asking = g.lastAskings[wanted.fingerprint]; wanted.asking == nil {
		g.newAsking(wanted)
	}
	for _, key := range wanted.kept {
		if recorded := g.valueForHost(wanted.asking.record, key); recorded != "" && wanted.Params[key] != "" {
			wanted.Params[key] = recorded
		}
	}
	return wanted.asking
}

func (g *graph) newAsking(wanted *draft) {
	asked := &asking{cube: wanted.cube, params: wanted.paramInputs(), drawn: wanted.drawn, named: wanted.named != nil, fingerprint: wanted.fingerprint}
	counted := g.countedParams(asked.params, asked.drawn)
	asked.name = g.names.Next(plan.Stem(asked.cube.ID, counted))
	if wanted.recordedParams != nil {
		counted = g.countedParams(wanted.inputsOf(wanted.recordedParams), wanted.recordedDrawn)
	}
	if wanted.borrows && !g.hostNotInSession {
		asked.record = g.records.firstOfStem[plan.Stem(asked.cube.ID, counted)]
	} else {
		asked.record = g.records.take(asked.cube.ID, counted, asked.drawn, wanted.named)
	}
	wanted.asking, g.lastAskings[wanted.fingerprint], g.askings = asked, asked, append(g.askings, asked)
}

// askAgain counts one more use of a request. Unless that use has a record of its
// own, it has the values of the last, so prompts and lazy defaults happen once.
func (g *graph) askAgain(wanted *draft) *asking {
	last := wanted.asking
	if g.newAsking(wanted); wanted.asking.record == nil {
		wanted.asking.settled = last.settled
	}
	return wanted.asking
}

// metBy notes the first step that meets the asking, if the request has one, and returns the step.
func (a *asking) metBy(step *node) *node {
	if a != nil && a.step == nil {
		a.step = step
	}
	return step
}

// countedParams returns parameters as they count for an id: less secrets, and less what is drawn.
func (r *resolver) countedParams(params vars.Values, drawn map[string]string) vars.Values {
	counted := maps.Clone(params)
	for key, value := range params {
		if frame, isDrawn := drawn[key]; r.secretKeys[key] || r.Masker.Holds(value, 1) {
			counted[key] = vars.Unknown
		} else if isDrawn {
			counted[key] = vars.Text(frame)
		}
	}
	return counted
}

// assignIDs names the askings once more, since a parameter may have turned out to hold a secret.
func (g *graph) assignIDs() {
	names := plan.Names{}
	for _, asked := range g.askings {
		step, id := asked.step, plan.ID(g.host, names.Next(plan.Stem(asked.cube.ID, g.countedParams(asked.params, asked.drawn))))
		if step.asking != asked {
			step.Aliases = append(step.Aliases, id)
		} else if step.ID = id; asked.record != nil {
			step.Replays = plan.ID(g.host, asked.record.ID)
		}
	}
}

// paramInputs returns the parameters as the schema would be given them.
func (d *draft) paramInputs() vars.Values { return d.inputsOf(d.Params) }

func (d *draft) inputsOf(params vars.Values) vars.Values {
	inputs := vars.Values{}
	for key := range d.Params {
		if value, passed := params[key]; passed {
			inputs[key] = vars.Guess(value)
		}
	}
	for _, field := range d.manifest.Fields {
		if value, passed := params[field.Key]; passed && value != vars.Unknown && !value.HoldsReference() {
			converted, _ := read(d.manifest, field, value) // settling reports a bad one
			inputs[field.Key] = cmp.Or(converted, value)
		} else if passed {
			inputs[field.Key] = value
		}
	}
	return inputs
}
