package task

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"golang.org/x/term"

	"nopy/model/plan"
	"nopy/run"
	"nopy/run/shell"
)

// AttachesThroughLogin reports whether nopy passes an attached task's input on. As with ssh, what the task leaves unread is then lost.
func AttachesThroughLogin(step *plan.Step) bool {
	return step.Cube.IsAttached() && !isChildProcess(step)
}

func (e *Executor) runAttached(ctx context.Context, step *plan.Step, output *run.Output) error {
	fmt.Fprint(output.To(run.Doing), "run")
	stdin, stdout, stderr := e.Streams(step)
	command := e.command(allEntries(step), invocation{step: step, env: output.Env, stdout: stdout, stderr: stderr})
	command.Attached, command.Terminal = stdin, areTerminals(stdin, stdout)
	at := slices.IndexFunc(e.Env, func(entry string) bool { return strings.HasPrefix(entry, "TERM=") })
	if _, isSet := command.Env["TERM"]; command.Terminal && at >= 0 && !isSet {
		command.Env["TERM"] = strings.TrimPrefix(e.Env[at], "TERM=")
	}
	return e.runRemote(ctx, step, command, shell.Batch{})
}

// allEntries returns one command line for all entries of a task's run, so that each finds the input that the last has left.
func allEntries(step *plan.Step) []string {
	scripts := Scripts(step)
	if len(scripts) == 1 {
		return scripts[0].Words()
	}
	line := "trap : INT" // an entry that Ctrl-C ends fails, and one that deals with it goes on
	for _, script := range scripts {
		line += " && " + shellescape.QuoteCommand(script.Words())
	}
	return []string{"sh", "-c", line}
}

func areTerminals(stdin, stdout *os.File) bool {
	return term.IsTerminal(int(stdin.Fd())) && term.IsTerminal(int(stdout.Fd()))
}
