package pyinfra

import (
	"cmp"
	"slices"
	"strings"

	"nopy/run"
)

// result is what pyinfra's state showed when it exited.
type result struct {
	// Loaded is true once the deploy script ran to its end, and Finished once its operations did.
	Loaded, Finished bool
	// Clean is true for exit status 0, which pyinfra also gives for many failures.
	Clean bool
	// Hosts is nil until there is an inventory. It lists those within the limit, and Matched the limit's patterns that fit any.
	Hosts, Matched []string
	Connected      int
	FailedHosts    []string
	Operations     []run.Operation
	Image          string
	// Place is the file and line at which the script raised an exception.
	Place string
	Read  run.Reading
	// Reusable tells that the worker has undone all of the step, and waits for another.
	Reusable bool
}

// outcome counts a step as done only if pyinfra reached its last stage, with at least one host, and none failed.
func (r *result) outcome(check bool) run.Outcome {
	if r == nil {
		return run.Outcome{Status: run.Failed, Reason: "the pyinfra worker ended without a result, so the step may be partly applied"}
	}
	outcome := run.Outcome{Status: run.Failed, Operations: r.Operations, Place: r.Place, Read: r.Read}
	failed := slices.IndexFunc(r.Operations, func(op run.Operation) bool { return op.Status == run.Failed })
	switch {
	case r.Hosts == nil:
		outcome.Reason = "pyinfra stopped before it had an inventory"
	case len(r.Hosts) == 0:
		outcome.Unreachable, outcome.Reason = true, "no host to deploy to: the name does not resolve, or the inventory is empty"
	case r.Connected == 0:
		outcome.Unreachable, outcome.Reason = true, "could not connect or log in"
	case failed >= 0:
		outcome.Reason, outcome.Place = "operation failed: "+r.Operations[failed].Name, r.Operations[failed].Place
	case len(r.FailedHosts) > 0:
		outcome.Reason = "pyinfra gave up on " + strings.Join(r.FailedHosts, ", ")
	case !r.Clean:
		outcome.Reason = "the deploy script or pyinfra stopped with an error"
	case !r.Loaded || !r.Finished && !check:
		outcome.Reason = "the deploy script exited before its operations had run"
	case slices.ContainsFunc(r.Operations, func(op run.Operation) bool { return op.Status != run.Unchanged }):
		outcome.Status, outcome.Image = run.Changed, r.Image
	default:
		outcome.Status, outcome.Image = run.Unchanged, r.Image
	}
	outcome.Untouched = outcome.Unreachable
	outcome.Hosts = r.hostOutcomes(r.Loaded && (r.Finished || check))
	return outcome
}

// hostOutcomes calls a host skipped if pyinfra stopped, for another's sake, before it was through with it.
func (r *result) hostOutcomes(finished bool) []run.HostOutcome {
	statuses := map[string]run.Status{}
	for _, op := range r.Operations {
		if op.Status != run.Unchanged {
			statuses[op.Host] = run.Changed
		}
	}
	for _, name := range r.FailedHosts {
		statuses[name] = run.Failed
	}
	outcomes := make([]run.HostOutcome, len(r.Hosts))
	for i, name := range r.Hosts {
		outcomes[i] = run.HostOutcome{Name: name, Status: cmp.Or(statuses[name], run.Unchanged)}
		if !finished && outcomes[i].Status != run.Failed {
			outcomes[i].Status = run.Skipped
		}
	}
	return outcomes
}
