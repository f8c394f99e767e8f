package late

import (
	"context"
	"maps"
	"slices"
	"sync"

	"nopy/model/plan"
	"nopy/run"
	"nopy/run/fingerprint"
	"nopy/run/shell"
)

// Around returns an executor for the steps of a plan. It gives each its late values, and reads its outputs after it.
// In a check, an output of a step that has not been applied may well be missing.
func (v *Values) Around(inner run.Executor, remaining *plan.Plan, isCheck bool) run.Executor {
	v.isCheck = isCheck
	for _, step := range remaining.Steps {
		v.pending.Store(step.ID, true)
	}
	return executor{inner, v}
}

type executor struct {
	run.Executor
	values *Values
}

func (e executor) Run(ctx context.Context, step *plan.Step, output *run.Output) run.Outcome {
	v := e.values
	settled, err := v.start(ctx, step)
	if err != nil && v.isCheck && ctx.Err() == nil {
		return run.Outcome{Status: run.Skipped, Unjudged: true, Reason: "could not be judged: " + run.OneLine(err)}
	} else if err != nil {
		return run.Failure(ctx, err)
	}
	if step.HasSecretOutput() {
		output.Hold()
	}
	own := newOutputQueries(settled, step.Outputs)
	outcome := e.Executor.Run(shell.WithUpcoming(ctx, own.queries), settled, output)
	if step.Awaits != nil && !v.isCheck {
		digest, _ := v.DigestOfAwaited(ctx, step) // they have all been read
		digests := map[string]string{fingerprint.Outputs: digest}
		maps.Copy(digests, outcome.Digests)
		outcome.Digests = digests
	}
	areRead := false
	if outcome.Status.Done() {
		areRead, err = v.finish(ctx, step, own)
	}
	if err != nil && (!v.isCheck || outcome.Status != run.Changed) {
		failure := run.Failure(ctx, err)
		outcome.Status, outcome.Reason = failure.Status, failure.Reason
	}
	if step.HasSecretOutput() {
		output.Release(areRead || !outcome.Unreachable && v.maskSecretOutputs(ctx, settled))
	}
	return outcome
}

// start returns a step with its late values, once the hooks that led to it are known to hold.
func (v *Values) start(ctx context.Context, step *plan.Step) (*plan.Step, error) {
	settled, err := v.settled(ctx, step)
	if err != nil {
		return nil, err
	}
	v.started.Store(step.ID, settled)
	for check := range step.AllRechecks() {
		if err := v.recheckBefore(ctx, step, check); err != nil {
			return nil, err
		}
	}
	return settled, nil
}

// finish reads the outputs of a step that is done, and rechecks its hooks at once: no later step may be left to do that.
func (v *Values) finish(ctx context.Context, step *plan.Step, own outputQueries) (areRead bool, _ error) {
	defer v.pending.Delete(step.ID)
	if step.Outputs == nil || !step.Host.HasShell() {
		return false, nil
	}
	// A resume may have looked before the step ran again.
	v.outputsByStep.Store(step.ID, sync.OnceValues(func() (map[string]string, error) { return v.runQueries(ctx, own) }))
	if _, err := v.outputsOf(ctx, step); err != nil {
		return false, err
	}
	v.pending.Delete(step.ID)
	for check := range step.AllRechecks() {
		if _, hasStarted := v.started.Load(check.Step.ID); hasStarted {
			if err := v.recheck(ctx, step, check, plan.Late{}); err != nil {
				return true, err
			}
		}
	}
	return true, nil
}

// maskSecretOutputs reports whether each secret output of a step that has failed can be read all the same.
func (v *Values) maskSecretOutputs(ctx context.Context, step *plan.Step) bool {
	if !step.Host.HasShell() {
		return false
	}
	secrets := slices.DeleteFunc(slices.Clone(step.Outputs), func(output plan.Output) bool { return !output.Secret })
	texts, err := v.runQueries(ctx, newOutputQueries(step, secrets))
	return err == nil && !slices.Contains(slices.Collect(maps.Values(texts)), "")
}
