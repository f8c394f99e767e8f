// Package hostrecord keeps the record of a run on each of its hosts: that it has
// begun, which turns are open, and how it has ended.
//
// What a step's end brings about is written before the step counts as ended. So a
// kill never leaves a turn open, or a run cut short, that the journal takes for done.
package hostrecord

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"nopy/connection"
	"nopy/model/host"
	"nopy/model/plan"
	"nopy/run"
	"nopy/run/hoststate"
)

// Settings say what is recorded, and where.
type Settings struct {
	Store hoststate.Store
	// Off has turns followed for the run's report, and nothing read or written.
	Off bool
	// Run is what the records of all hosts have in common.
	Run hoststate.Run
	// Lock is the name of the project's lock, and Known holds the names of its hosts.
	Lock  string
	Known hoststate.Names
	// Reach returns the connection that a step on a single host will use.
	Reach func(context.Context, *plan.Step) (*connection.Connection, error)
	// ListedTurns holds what some connections have shown already.
	ListedTurns map[*connection.Connection]*hoststate.Listing
	Warn        func(message string)
}

// Recorder is an executor that records the steps of the one that it wraps. Close it when they have ended.
type Recorder struct {
	run.Executor
	settings Settings
	// isComplete is false when --no-deps or --limit leaves steps out.
	isComplete bool
	hosts      map[host.Host]*hostRecord
	turns      map[*plan.Turn]*turnRecord
	// inOrder lists the turns as the plan has them.
	inOrder []*turnRecord
}

// Around returns a recorder for the steps of a plan.
func Around(inner run.Executor, resolved *plan.Plan, settings Settings) *Recorder {
	r := &Recorder{Executor: inner, settings: settings, hosts: map[host.Host]*hostRecord{}, turns: map[*plan.Turn]*turnRecord{}}
	r.isComplete = !slices.ContainsFunc(resolved.Idle, func(step *plan.Step) bool { return step.LeftOut }) && len(resolved.Within) == 0
	for _, step := range slices.Concat(resolved.Steps, resolved.Idle) {
		if r.hosts[step.Host] == nil && !step.Cube.IsLocalTask() && (step.Host.HasShell() || step.Host.IsMany()) {
			r.hosts[step.Host] = newHostRecord(r, step)
		}
	}
	r.listTurns(resolved)
	for _, step := range resolved.Steps {
		for _, concerned := range r.hostsOf(step) {
			concerned.steps = append(concerned.steps, step)
			if step.OnFailure == nil {
				concerned.remaining++
			}
		}
	}
	return r
}

// hostOf returns the record of the host that a step runs on, or nil if that keeps none.
func (r *Recorder) hostOf(step *plan.Step) *hostRecord {
	if step.Cube.IsLocalTask() {
		return nil
	}
	return r.hosts[step.Host]
}

// hostsOf returns the records that a step counts for: that of its host, and those of the hosts whose turn it is.
func (r *Recorder) hostsOf(step *plan.Step) (concerned []*hostRecord) {
	if own := r.hostOf(step); own != nil {
		concerned = append(concerned, own)
	}
	for turn := range step.Turns() {
		if followed := r.turns[turn]; followed != nil && !slices.Contains(concerned, followed.host) {
			concerned = append(concerned, followed.host)
		}
	}
	return concerned
}

// Run runs a step, with its turns open.
func (r *Recorder) Run(ctx context.Context, step *plan.Step, output *run.Output) run.Outcome {
	concerned := r.hostsOf(step)
	for _, record := range concerned {
		if !output.AheadOfTurn || record == r.hostOf(step) {
			record.beforeStep(ctx, step, !output.AheadOfTurn)
		}
	}
	stepCtx := ctx
	if own := r.hostOf(step); own != nil {
		stepCtx = connection.OnConnect(ctx, own.onConnect)
	}
	outcome := r.Executor.Run(stepCtx, step, output)
	for _, record := range concerned {
		record.afterStep(ctx, step, outcome)
	}
	return outcome
}

// Leave keeps the login of a host whose turn goes on elsewhere.
func (r *Recorder) Leave(finished host.Host) {
	if record := r.hosts[finished]; record == nil || record.leave() {
		r.Executor.Leave(finished)
	}
}

// Close ends the records that are still without an end.
func (r *Recorder) Close(interrupted bool) {
	var closing sync.WaitGroup
	for _, record := range r.hosts {
		closing.Go(func() { record.close(interrupted) })
	}
	closing.Wait()
}

// OpenTurns returns the turns that are known to be open. Call it while no step runs.
func (r *Recorder) OpenTurns() (open []*plan.Turn) {
	for _, turn := range r.inOrder {
		if turn.isOpen {
			open = append(open, turn.Turn)
		}
	}
	return open
}

// writeTimeout bounds a write, with its login. It goes on after a signal, which must still end the run soon.
const writeTimeout = 15 * time.Second

var errSlow = errors.New("the host did not answer in time")
