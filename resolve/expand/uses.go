package expand

import (
	"cmp"
	"errors"
	"fmt"
	"maps"

	"nopy/model/host"
	"nopy/model/plan"
	"nopy/model/vars"
	"nopy/resolve/values"
)

// Records is what a replayed session knows of one host.
type Records interface {
	// Take returns the record for the next use of a request, or nil.
	Take(Lookup) *values.Record
	// UnlinkedRecord returns a record that does not say who asked for it and that waits for the request, or nil.
	UnlinkedRecord(Lookup) *values.Record
}

// Lookup is a request as it is looked up among the records.
type Lookup struct {
	Cube string
	// Params are as they count for an id, and Drawn has a key for each that comes from the clock or from chance.
	Params vars.Values
	Drawn  map[string]string
	// Named is the record of a step that the user named, which is known already.
	Named *values.Record
	// Borrows marks a request that a new host makes. If its step lands on a recorded host, it reuses the record of the first host's request.
	Borrows bool
}

// use is what an id stands for: one occurrence of a cube with certain parameters.
// Equal requests share a use, until one of them needs a new step.
type use struct {
	cube *plan.Cube
	// inputs are the parameters as the schema reads them. The values of the drawn ones do not count for the id.
	inputs vars.Values
	drawn  map[string]string
	// fingerprint is equal for requests that are the same in every value.
	fingerprint string
	// name is the id as far as can be told before every secret of the run is known.
	name   string
	record *values.Record
	// dropped lists the parameters that the recorded request had and this one lacks.
	dropped []string
	settled *values.Settled
	// node is the first step that served the use. Another use may have made it.
	node *Node
}

// findUse gives a demand its use, and its drawn parameters their recorded values.
func (e *expander) findUse(d *demand) {
	if d.use != nil {
		return
	}
	fingerprint := fmt.Sprint(d.inputs.Fingerprint(), d.Drawn, d.cube.ID)
	d.use = d.host.latestUses[fingerprint]
	if d.use == nil {
		e.newUse(d, fingerprint)
		d.use.record = cmp.Or(d.use.record, d.legacyRecord())
	}
	for _, key := range d.FromRecord {
		if recorded := d.use.record.ValueFor(&d.host.HostSources, key); recorded != "" && d.Params[key] != "" {
			d.Params[key] = recorded
			d.inputs = maps.Clone(d.inputs)
			d.inputs[key] = values.Input(d.manifest, key, recorded)
		}
	}
}

// legacyRecord finds an after hook's record in a session from before steps had ids. Back then, any step
// that agreed with the parameters served such a request, so the request takes that step's values.
func (d *demand) legacyRecord() *values.Record {
	if d.host.Records == nil || d.list.Kind != plan.After {
		return nil
	}
	for _, node := range d.host.stepsOf(d.cube).mayAgreeWith(d.inputs) {
		if node.Record != nil && node.Record.GivenIsGuessed && node.agrees(d.inputs) {
			return node.Record
		}
	}
	return nil
}

func (e *expander) newUse(d *demand, fingerprint string) {
	on := d.host
	lookup := Lookup{Cube: d.cube.ID, Params: e.idParams(d.inputs, d.Drawn), Drawn: d.Drawn, Named: d.Record}
	d.use = &use{cube: d.cube, inputs: d.inputs, drawn: d.Drawn, fingerprint: fingerprint, name: on.names.Next(plan.Stem(d.cube.ID, lookup.Params))}
	on.latestUses[fingerprint] = d.use
	on.uses = append(on.uses, d.use)
	if d.Previous != nil {
		previous := e.paramsFor(d.cube, d.Previous.Params)
		lookup.Params, lookup.Borrows = e.idParams(values.Inputs(d.manifest, previous), d.Previous.Drawn), d.Previous.ByOtherHost
		for key := range previous {
			if d.Params[key] == "" {
				d.use.dropped = append(d.use.dropped, key)
			}
		}
	}
	if on.Records != nil {
		d.use.record = on.Records.Take(lookup)
	}
}

// useAgain counts one more use of a request. Unless that use has a record of its
// own, it has the values of the last, so prompts and lazy defaults happen once.
func (e *expander) useAgain(d *demand) {
	last := d.use
	e.newUse(d, last.fingerprint)
	if d.use.record == nil {
		d.use.settled = last.settled
	}
}

// idParams returns parameters as they count for an id: less secrets, and less what is drawn.
func (e *expander) idParams(params vars.Values, drawn map[string]string) vars.Values {
	settler := e.Hooks.Settler
	kept := maps.Clone(params)
	for key, value := range params {
		affixes, isDrawn := drawn[key]
		if settler.Secrets.Keys[key] || settler.Masker.Holds(value, 1) {
			kept[key] = vars.Unknown
		} else if isDrawn {
			kept[key] = vars.Text(affixes)
		}
	}
	return kept
}

// settle gives a demand's use its values, once, and reports whether they are sound.
func (e *expander) settle(d *demand) bool {
	switch {
	case d.use.settled != nil:
	case d.cube.IsLocalTask():
		key := fmt.Sprint(d.use.name, d.use.fingerprint, d.scope.speculative)
		if e.localValues[key] == nil {
			e.localValues[key] = e.settleOn(host.Here, d)
		}
		d.use.settled = e.localValues[key]
	default:
		d.use.settled = e.settleOn(d.host.Host, d)
	}
	return d.use.settled != nil
}

func (e *expander) settleOn(runsOn host.Host, d *demand) *values.Settled {
	isSpared := d.use.record != nil && e.Spared[plan.ID(runsOn, d.use.record.ID)]
	settled, err := e.Hooks.Settler.Settle(e.ctx, values.Request{
		Cube: d.cube, Manifest: d.manifest, Host: &d.host.HostSources, Name: d.use.name, Params: d.Params, PassedBy: d.Place, Drawn: d.Drawn,
		Record: d.use.record, Dropped: d.use.dropped, Lenient: e.Preview || d.scope.speculative || isSpared,
		Arranged: d.list.Requester != nil && d.list.Requester.Cube.IsBuiltinTask(),
	})
	if errors.As(err, new(values.Rejection)) {
		e.report(err)
	} else if err != nil {
		e.halt(err)
	}
	return settled
}

// nameSteps comes last, since a parameter may have turned out to hold a secret.
func (e *expander) nameSteps(on *Host) {
	names := plan.Names{}
	for _, use := range on.uses {
		name := names.Next(plan.Stem(use.cube.ID, e.idParams(use.inputs, use.drawn)))
		if node := use.node; node.use == use {
			node.Name, node.Params = name, e.idParams(use.inputs, nil)
			e.Hooks.Settler.MarkSecrets(node.Values)
		} else {
			node.Aliases = append(node.Aliases, name)
		}
	}
}
