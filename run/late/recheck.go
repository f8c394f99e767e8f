package late

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"nopy/model/plan"
	"nopy/model/vars"
)

// recheckBefore has hooks checked before a step that they led to. If their own step is still to come, its host's data is looked up for that.
func (v *Values) recheckBefore(ctx context.Context, step *plan.Step, check *plan.Recheck) error {
	_, hasStarted := v.started.Load(check.Step.ID)
	if !check.Step.TakesData || check.OpenKeys == nil || hasStarted || !v.isPending(check.Step) {
		return v.recheck(ctx, step, check, plan.Late{})
	}
	lookUp, _ := v.hostData.LoadOrStore(check.Step.ID, sync.OnceValue(func() map[string]vars.Values { return v.HostData(ctx, check.Step) }))
	data := lookUp.(func() map[string]vars.Values)()
	if data == nil {
		v.hostData.Delete(check.Step.ID) // this step may be what makes the inventory
	}
	for _, name := range slices.Sorted(maps.Keys(data)) {
		if err := v.recheck(ctx, step, check, plan.Late{Data: data[name], DataOf: name}); err != nil {
			return err
		}
	}
	return v.recheck(ctx, step, check, plan.Late{})
}

// WithHostData returns a step that has started as it is for one of pyinfra's hosts, whose data takes the place of defaults.
func (v *Values) WithHostData(ctx context.Context, step *plan.Step, name string, data vars.Values) (*plan.Step, error) {
	late := plan.Late{Data: data, DataOf: name}
	settled, err := v.Planner.Settle(ctx, step, late)
	if err != nil {
		return nil, err
	}
	for check := range step.AllRechecks() {
		if check.Step.ID != step.ID {
			continue
		}
		if err := v.recheck(ctx, step, check, late); err != nil {
			return nil, err
		}
	}
	return settled, nil
}

// HooksHold reports whether a finished step's hooks would ask for the same with the outputs as they are now. Call it before the run.
func (v *Values) HooksHold(ctx context.Context, step *plan.Step) bool {
	for _, innermost := range step.Rechecks {
		for check := innermost; check != nil && check.Step == step; check = check.Outer {
			if v.recheck(ctx, step, check, plan.Late{}) != nil {
				return false
			}
		}
	}
	return true
}

func (v *Values) isPending(step *plan.Step) bool {
	_, isPending := v.pending.Load(step.ID)
	return isPending
}

// recheck runs the hooks that led to a step again, with all the values that are known by now.
func (v *Values) recheck(ctx context.Context, step *plan.Step, check *plan.Recheck, late plan.Late) (err error) {
	if late.Outputs, err = v.readyOutputs(ctx, step, check); err != nil {
		return err
	}
	settled := check.Step
	started, hasStarted := v.started.Load(settled.ID)
	if hasStarted {
		settled = started.(*plan.Step)
	}
	if !hasStarted || late.DataOf != "" {
		if settled, err = v.Planner.Settle(ctx, settled, late); err != nil {
			return nil //nolint:nilerr // there is no real value to go by, and the hooks' own step says why
		}
	}
	if settled == check.Step && len(late.Outputs) == 0 {
		return nil
	}
	now := vars.Values{}
	for _, variable := range settled.Variables {
		now[variable.Key] = variable.Value
	}
	type state struct {
		check           *plan.Recheck
		values, outputs string
	}
	key := state{check, now.Fingerprint(), fmt.Sprintf("%q", late.Outputs)}
	result, _ := v.recheckResults.LoadOrStore(key, sync.OnceValue(func() error { return v.Planner.Recheck(check, settled, late) }))
	return result.(func() error)()
}

// readyOutputs reads those outputs of a recheck whose steps are done, or do not run. A handler reads those that it watches as they are.
func (v *Values) readyOutputs(ctx context.Context, step *plan.Step, check *plan.Recheck) (outputs, error) {
	ready := outputs{}
	isToCome := func(source *plan.Step) bool { return v.isPending(source) && !slices.Contains(step.OnFailure, source) }
	for _, await := range check.Awaits {
		if slices.ContainsFunc(await.Steps, isToCome) {
			continue
		}
		one, err := v.read(ctx, []plan.Await{await})
		// A host that --limit leaves out may well be down, which stops only the steps that are given its output.
		isLeftToReaders := !slices.Contains(check.Unpassed, await.Text) && slices.ContainsFunc(await.Steps, func(source *plan.Step) bool { return source.LeftOut })
		switch {
		case err == nil:
			maps.Copy(ready, one)
		case !isLeftToReaders && !v.isCheck && step.OnFailure == nil:
			return nil, fmt.Errorf("the hooks or dependencies of %s cannot be checked, as %w", check.Step.Cube.ID, err)
		}
	}
	return ready, nil
}
