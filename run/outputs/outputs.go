// Package outputs passes values from one step to another: it reads a step's
// outputs from its host, and completes the values of the steps that await them.
package outputs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"nopy/connection"
	"nopy/model/plan"
	"nopy/model/secret"
	"nopy/model/vars"
	"nopy/run"
	"nopy/run/shell"
)

// hostsAtOnce bounds the logins that one step's references lead to.
const hostsAtOnce = 16

// DigestName is the name under which an outcome holds the digest of the outputs that its step was given.
const DigestName = "outputs"

// Table holds the outputs of one run. Those of a step that does not run are read when first wanted.
type Table struct {
	Shell  *shell.Runner
	Masker *secret.Masker
	// Complete returns a step with the outputs in the place of its references.
	Complete func(ctx context.Context, step *plan.Step, outputsOf func(vars.Reference) []string) (*plan.Step, error)
	// Digest returns a keyed digest.
	Digest func(text string) string

	readings sync.Map // a step's id → *reading
}

type reading struct {
	once   sync.Once
	values map[string]string
	err    error
}

// awaited returns the outputs behind each of a step's references, in the order of their hosts.
func (t *Table) awaited(ctx context.Context, step *plan.Step) (map[vars.Value][]string, error) {
	values := map[vars.Value][]string{}
	var readers errgroup.Group
	readers.SetLimit(hostsAtOnce)
	for _, await := range step.Awaits {
		texts := make([]string, len(await.Steps))
		values[await.Text] = texts
		for i, source := range await.Steps {
			readers.Go(func() error {
				outputs, err := t.of(ctx, source)
				if texts[i] = outputs[await.Key]; err != nil {
					return fmt.Errorf("it needs an output of %s on %s: %w", source.Cube.ID, source.Host.Spec, err)
				}
				return nil
			})
		}
	}
	return values, readers.Wait()
}

// DigestOfAwaited stands for the outputs that a step would be given now.
func (t *Table) DigestOfAwaited(ctx context.Context, step *plan.Step) (string, error) {
	values, err := t.awaited(ctx, step)
	text, _ := json.Marshal(values) // it holds only strings
	return t.Digest(step.ID + string(text)), err
}

func (t *Table) completed(ctx context.Context, step *plan.Step) (*plan.Step, error) {
	if step.Awaits == nil {
		return step, nil
	}
	values, err := t.awaited(ctx, step)
	if err != nil {
		return nil, err
	}
	return t.Complete(ctx, step, func(reference vars.Reference) []string { return values[reference.Text] })
}

func (t *Table) of(ctx context.Context, step *plan.Step) (map[string]string, error) {
	stored, _ := t.readings.LoadOrStore(step.ID, &reading{})
	r := stored.(*reading)
	r.once.Do(func() {
		if step, r.err = t.completed(ctx, step); r.err == nil {
			r.values, r.err = t.read(ctx, step)
		}
	})
	return r.values, r.err
}

func (t *Table) read(ctx context.Context, step *plan.Step) (map[string]string, error) {
	values := map[string]string{}
	for _, output := range step.Outputs {
		command := connection.Command{Script: shell.InTaskDir(step, output.Run), Env: step.Environment(), As: connection.Become{Sudo: output.Sudo}, ReadOnly: true}
		if output.Secret {
			command.Stderr = io.Discard // it may hold the secret, which nobody can mask yet
		}
		if key := step.OpenKeyIn(output); key != "" && step.LeftOut {
			return nil, fmt.Errorf("output %s reads %s, which group_data may set, and --limit keeps pyinfra from that host; pass %[2]s=value", output.Key, key)
		}
		text, err := t.Shell.Read(ctx, step, command)
		if err == nil && !utf8.ValidString(text) {
			err = errors.New("it prints something that is not UTF-8 text")
		}
		if err != nil {
			return nil, fmt.Errorf("the command of output %s failed: %w", output.Key, err)
		}
		if values[output.Key] = strings.TrimSuffix(text, "\n"); output.Secret {
			t.Masker.Add(values[output.Key])
		}
	}
	return values, nil
}

// Around returns an executor that gives each step the outputs that it awaits, and reads its own after it.
// In a check, an output of a step that has not been applied may well be missing.
func (t *Table) Around(inner run.Executor, check bool) run.Executor { return executor{inner, t, check} }

type executor struct {
	run.Executor
	table *Table
	check bool
}

func (e executor) Run(ctx context.Context, step *plan.Step, output *run.Output) run.Outcome {
	completed, err := e.table.completed(ctx, step)
	if err != nil && e.check && ctx.Err() == nil {
		return run.Outcome{Status: run.Skipped, Unjudged: true, Reason: "could not be judged: " + err.Error()}
	} else if err != nil {
		return run.Failure(ctx, err)
	}
	outcome := e.Executor.Run(ctx, completed, output)
	if step.Awaits != nil && !e.check {
		digest, _ := e.table.DigestOfAwaited(ctx, step) // they have all been read
		digests := map[string]string{DigestName: digest}
		maps.Copy(digests, outcome.Digests)
		outcome.Digests = digests
	}
	if step.Outputs == nil || !outcome.Status.Done() || !step.Host.HasShell() {
		return outcome
	}
	e.table.readings.Delete(step.ID) // a resume may have looked before the step ran again
	if _, err := e.table.of(ctx, step); err != nil && (!e.check || outcome.Status != run.Changed) {
		failure := run.Failure(ctx, err)
		outcome.Status, outcome.Reason = failure.Status, failure.Reason
	}
	return outcome
}
