// Package late gives a step the values that are known only when it is about to start: outputs of
// other steps, its host's data and rewritten dotenv files. It also has the hooks that read them checked again.
package late

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"nopy/connection"
	"nopy/model/plan"
	"nopy/model/secret"
	"nopy/model/vars"
	"nopy/run/shell"
)

// hostsAtOnce bounds the logins that one step's references lead to.
const hostsAtOnce = 16

// Planner is what made the plan. Its methods are safe for concurrent use.
type Planner interface {
	// Settle returns a step with its late values, as far as they are known.
	Settle(ctx context.Context, step *plan.Step, late plan.Late) (*plan.Step, error)
	// Recheck fails unless hooks ask for what the plan has when their step has these values.
	Recheck(check *plan.Recheck, settled *plan.Step, late plan.Late) error
}

// Values holds the late values of one run. The outputs of a step that does not run are read when first wanted.
type Values struct {
	Planner Planner
	Shell   *shell.Runner
	Masker  *secret.Masker
	// Digest returns a keyed digest.
	Digest func(text string) string
	// HostData returns what pyinfra has for each of a step's hosts, by its name. It is nil if the inventory cannot be read yet.
	HostData func(context.Context, *plan.Step) map[string]vars.Values

	// Each of these goes by a step's id. pending has the steps of the run that are not done, and started their values once they begin.
	outputsByStep, hostData, pending, started sync.Map
	// recheckResults holds the result of each recheck for each state of its values.
	recheckResults sync.Map
	isCheck        bool
}

type outputs = map[vars.Value][]string

// read returns the outputs behind each of some references, in the order of their hosts.
func (v *Values) read(ctx context.Context, awaits []plan.Await) (outputs, error) {
	all := outputs{}
	var readers errgroup.Group
	readers.SetLimit(hostsAtOnce)
	for _, await := range awaits {
		texts := make([]string, len(await.Steps))
		all[await.Text] = texts
		for i, source := range await.Steps {
			readers.Go(func() error {
				own, err := v.outputsOf(ctx, source)
				if err != nil {
					return fmt.Errorf("it needs an output of %s on %s: %w", source.Cube.ID, source.Host.Spec, err)
				}
				texts[i] = own[await.Key]
				return nil
			})
		}
	}
	return all, readers.Wait()
}

// DigestOfAwaited stands for the outputs that a step would be given now.
func (v *Values) DigestOfAwaited(ctx context.Context, step *plan.Step) (string, error) {
	all, err := v.read(ctx, step.Awaits)
	text, _ := json.Marshal(all) // it holds only strings
	return v.Digest(step.ID + string(text)), err
}

// settled returns a step with all its late values but its host's data.
func (v *Values) settled(ctx context.Context, step *plan.Step) (*plan.Step, error) {
	if started, hasStarted := v.started.Load(step.ID); hasStarted {
		return started.(*plan.Step), nil
	}
	if step.Awaits == nil && !step.TakesDotenv() {
		return step, nil
	}
	all, err := v.read(ctx, step.Awaits)
	if err != nil {
		return nil, err
	}
	return v.Planner.Settle(ctx, step, plan.Late{Outputs: all})
}

// outputsOf reads a step's outputs, once.
func (v *Values) outputsOf(ctx context.Context, step *plan.Step) (map[string]string, error) {
	once, _ := v.outputsByStep.LoadOrStore(step.ID, sync.OnceValues(func() (map[string]string, error) {
		settled, err := v.settled(ctx, step)
		if err != nil {
			return nil, err
		}
		return v.runQueries(ctx, newOutputQueries(settled, step.Outputs))
	}))
	return once.(func() (map[string]string, error))()
}

// outputQueries is some outputs of a step that has its values, with the query of each.
type outputQueries struct {
	step    *plan.Step
	outputs []plan.Output
	queries []*shell.Query
}

func newOutputQueries(step *plan.Step, outputs []plan.Output) outputQueries {
	r := outputQueries{step: step, outputs: outputs}
	for _, output := range outputs {
		script := shell.NewScript(step, output.Run, shell.Options{Pipefail: true})
		command := connection.Command{Program: shell.InTaskDir(step, script.Words()), Env: step.Environment(), As: shell.Sudo(output.Sudo, ""), ReadOnly: true}
		if output.Secret {
			command.Stderr = io.Discard // it may hold the secret, which nobody can mask yet
		}
		r.queries = append(r.queries, &shell.Query{Command: command})
	}
	return r
}

// runQueries returns the outputs by their keys. Those that have not come with the step's own command share one round trip.
func (v *Values) runQueries(ctx context.Context, r outputQueries) (map[string]string, error) {
	for _, output := range r.outputs {
		if key := r.step.OpenKeyIn(output); key != "" && r.step.LeftOut {
			return nil, fmt.Errorf("output %s reads %s, which group_data may set, and --limit keeps pyinfra from that host; pass %[2]s=value", output.Key, key)
		}
	}
	texts, err := v.Shell.Ask(ctx, r.step, r.queries...)
	own := map[string]string{}
	for i, text := range texts {
		if !utf8.ValidString(text) {
			err = errors.New("it prints something that is not UTF-8 text")
			texts = texts[:i]
			break
		}
		output := r.outputs[i]
		own[output.Key] = strings.TrimSuffix(text, "\n")
		if output.Secret {
			v.Masker.Add(own[output.Key])
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the command of output %s failed: %w", r.outputs[len(texts)].Key, err)
	}
	return own, nil
}
