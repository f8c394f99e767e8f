package run

import (
	"context"
	"errors"
	"strings"
	"time"

	"nopy/connection"
	"nopy/model/plan"
)

// Status says how a step ended.
type Status string

// The ways in which a step can end.
const (
	Changed     Status = "changed"
	Unchanged   Status = "unchanged"
	Failed      Status = "failed"
	Skipped     Status = "skipped"
	Interrupted Status = "interrupted"
	// Pending is the status of a step that has not started.
	Pending Status = "pending"
	// Running is the status, in a journal, of one that has started and not ended.
	Running Status = "running"
	// CutShort is the result, in a record, of a run that never wrote its end.
	CutShort Status = "cut short"
)

// NotNeeded is the reason of a step that is unchanged because its condition did not hold.
const NotNeeded = "not needed"

// Done reports whether the step was carried out in full.
func (s Status) Done() bool { return s == Changed || s == Unchanged }

// Operation is one part of a step, on one host.
type Operation struct {
	Name string `json:"name"`
	Host string `json:"host"`
	// Status may also be "ignored", for a failure that the script allows.
	Status Status `json:"status"`
	// Place is the file and line that asked for an operation that failed.
	Place string `json:"place,omitempty"`
}

// Outcome is what an Executor learned of a step.
type Outcome struct {
	Status Status
	// Reason says why the step is not done, or what limits a check of it.
	Reason     string
	Operations []Operation
	// Hosts tells how the step ended on each host of an inventory.
	Hosts []HostOutcome
	// Place is the file and line at which the script failed, and LastLines the end of what the failure printed.
	Place     string
	LastLines []string
	// ExitStatus is that of a task that failed.
	ExitStatus int
	// Unjudged marks a step of which a check cannot tell whether it would change something.
	Unjudged bool
	// Owed marks an ifChanged step that an earlier run has left undone.
	Owed bool
	// Unreachable is true when the host can take no further step, and Untouched when no login succeeded at all.
	Unreachable, Untouched bool
	// Image is the container image that the step committed.
	Image string
	// Read holds the local files that the step's script has read, and ReadNames their names in the journal.
	Read      Reading
	ReadNames []string
	// Digests stand for what the step ran with and that was not known before it started.
	Digests map[string]string
}

// Reading tells when each path was first read, in nanoseconds since 1970, or 0. A path that ends in a slash stands for all below it.
type Reading map[string]int64

// HostIsGone reports whether a login has failed, and not just been stopped.
func (o Outcome) HostIsGone() bool { return o.Unreachable && o.Status != Interrupted }

// Failure is the outcome of a step that an error has stopped, or the end of the run.
// A host on which a command may still be running takes no further step.
func Failure(ctx context.Context, err error) Outcome {
	isStillRunning := errors.Is(err, connection.ErrStillRunning)
	switch {
	case ctx.Err() == nil:
		return Outcome{Status: Failed, Reason: OneLine(err), Unreachable: isStillRunning}
	case isStillRunning:
		return Outcome{Status: Interrupted, Reason: "stopped; " + connection.ErrStillRunning.Error(), Unreachable: true}
	}
	return Outcome{Status: Interrupted, Reason: "stopped"}
}

// Result is a step with its outcome.
type Result struct {
	Step *plan.Step
	Outcome
	Duration time.Duration
	// Masked tells, by channel, whether masking has changed what the step printed.
	Masked [Channels]bool
}

// Succeeded reports whether every step is done.
func Succeeded(results []Result) bool {
	for _, result := range results {
		if !result.Status.Done() {
			return false
		}
	}
	return true
}

// HostOutcome is how a step ended on one host of an inventory.
type HostOutcome struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
}

// OneLine joins an error's cause and its way out, for a reason.
func OneLine(err error) string { return strings.ReplaceAll(err.Error(), "\n", "; ") }
