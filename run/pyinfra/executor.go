package pyinfra

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"sync"
	"time"

	"nopy/connection"
	"nopy/internal/pausable"
	"nopy/internal/pipe"
	"nopy/model/host"
	"nopy/model/plan"
	"nopy/model/vars"
	"nopy/run"
	"nopy/run/hoststate"
)

// Executor runs each step in a process of the Server, and that step's SSH commands through the Pool.
type Executor struct {
	Server      *Server
	Pool        *connection.Pool
	Settings    Settings
	SSHPassword string
	// Check has pyinfra find out what would change, and change nothing.
	Check bool
	// Timeout bounds a step, less the time it waits for a password. Zero means no limit.
	Timeout time.Duration

	// Complete returns a step as it is for one of pyinfra's hosts, given that host's data.
	Complete func(ctx context.Context, step *plan.Step, name string, data vars.Values) (*plan.Step, error)

	// ProjectEnv returns the variables that tell a deploy script about its project.
	ProjectEnv func() map[string]string

	// MarkScripts returns what keeps the mark of a task with unless.
	MarkScripts func(*plan.Step) hoststate.BegunScripts

	// Memory is nil when nothing is to be kept for the next run.
	Memory *Memory

	// Images holds the container image that each host has reached. A resumed run starts with some.
	Images map[string]string

	// matched holds the patterns of --limit that CheckLimits has found in an inventory.
	matched []string

	mutex sync.Mutex
	// changing tells for each host whether its last step changed something, as its next is then likely to do the same.
	changing sync.Map
}

// Leave closes the host's logins.
func (e *Executor) Leave(finished host.Host) { e.Pool.Leave(finished) }

// Run runs a step. On a host that builds a container image, it starts from the image of the last step that succeeded.
func (e *Executor) Run(ctx context.Context, step *plan.Step, output *run.Output) run.Outcome {
	e.mutex.Lock()
	image := e.Images[step.Host.Spec]
	e.mutex.Unlock()
	outcome := e.run(ctx, step, image, output)
	e.changing.Store(step.Host.Spec, outcome.Status == run.Changed)
	if !step.Host.IsMany() {
		outcome.Hosts = nil
	}
	if !step.Host.BuildsImage() {
		outcome.Image = "" // in an inventory it is the image of just one of the hosts
	}
	if outcome.Image != "" {
		e.mutex.Lock()
		defer e.mutex.Unlock()
		e.Images[step.Host.Spec] = outcome.Image
	}
	return outcome
}

var errTimeout = errors.New("timed out")

func (e *Executor) run(parent context.Context, step *plan.Step, image string, output *run.Output) run.Outcome {
	ctx, cancel := pausable.WithTimeout(parent, e.Timeout, errTimeout)
	defer cancel()
	r := &stepRunner{Executor: e, step: step, output: output, used: map[*connection.Connection]bool{}}
	r.logInEarly(ctx)
	resume := pausable.Pause(ctx) // the first step waits for Python
	p, err := e.Server.startFor(ctx, step.Cube.ID)
	resume()
	if ctx.Err() != nil && err != nil {
		return run.Outcome{Status: run.Interrupted, Reason: "stopped before it began"}
	} else if err != nil {
		return run.Outcome{Status: run.Failed, Reason: "cannot start pyinfra: " + err.Error()}
	}
	flush := pipe.Relay(p.output, output.To(run.Script))
	r.process = p
	job := e.job(e.withMark(AsDeploy(step, filepath.Join(e.Server.scripts, taskScriptName))), image)
	env := map[string]string{}
	maps.Copy(env, output.Env)
	if e.ProjectEnv != nil {
		maps.Copy(env, e.ProjectEnv())
	}
	job["env"] = env
	if e.Memory != nil {
		job["memory"] = e.Memory.recall(step, e.Check)
	}
	job["watch"] = step.Host.IsPlainSSH() && e.Server.pool.wants(step.Cube.ID)
	p.send(job)
	e.Server.startSpares()

	ended := r.follow(ctx)
	flush()
	r.release(ended, ctx.Err() != nil)
	outcome := ended.outcome(e.Check)
	switch cause := context.Cause(ctx); {
	case outcome.Status.Done():
	case errors.Is(cause, errTimeout):
		outcome.Reason = fmt.Sprintf("timed out after %s, so the step may be partly applied", e.Timeout)
	case cause != nil:
		outcome.Status, outcome.Reason = run.Interrupted, "stopped, so the step may be partly applied"
	case p.pid == 0:
		outcome.Reason = "pyinfra 3 could not be loaded, and nothing was run; see `nopy doctor`"
	case step.Limit != nil && ended != nil && ended.Hosts != nil && len(ended.Hosts) == 0:
		outcome.Reason = leavesNoHost(step)
	case r.lastErr != nil && (outcome.Unreachable || r.dataRejected):
		outcome.Reason = run.OneLine(r.lastErr)
	case r.lastErr != nil:
		outcome.Reason += " (" + r.lastErr.Error() + ")"
	}
	err = r.refresh(parent)
	if parent.Err() != nil && !errors.Is(err, connection.ErrStillRunning) {
		err = nil
	}
	if err = cmp.Or(r.abandoned, err); err != nil {
		outcome.Unreachable = true
		fail(&outcome, err)
	}
	return outcome
}

// fail adds a reason to an outcome, which is then not done.
func fail(outcome *run.Outcome, reason error) {
	if outcome.Status.Done() {
		outcome.Status, outcome.Reason = run.Failed, reason.Error()
	} else {
		outcome.Reason += "; " + reason.Error()
	}
}

// job is the first message to a step's process.
func (e *Executor) job(step *plan.Step, image string) map[string]any {
	spelling := Spelling{
		Word:     func(word string) string { return word },
		Data:     func(variable plan.Variable) string { return variable.Key + "=" + string(variable.Value) },
		Password: e.SSHPassword,
	}
	if e.Check {
		spelling.Options = append(spelling.Options, "--dry")
	}
	if image != "" {
		spelling.Options = append(spelling.Options, "--data", ImageKey+"="+string(vars.Text(image)))
	}
	changing, _ := e.changing.Load(step.Host.Spec)
	unlimited := *step // the worker applies the limit
	unlimited.Limit = nil
	job := map[string]any{
		"arguments": Arguments(&unlimited, e.Settings, spelling), "check": e.Check, "terse": e.Settings.Verbosity == 0 && !e.Settings.Debug,
		"onlyList": false, "watch": false, "expectChanges": changing, "secret": step.HasSecret(),
		"noteReading": !e.Check, "replaceRunning": connection.ReplaceRunning,
		"limit": append([]string{}, step.Limit...), "matched": append([]string{}, e.matched...),
	}
	maps.Copy(job, e.projectJob(step))
	return job
}
