package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"

	"nopy/cli/prompt"
	"nopy/deploy"
	"nopy/model/plan"
	"nopy/run"
	"nopy/run/task"
)

// prepareAttaching refuses what does not go with an attached task.
func (d *installation) prepareAttaching() error {
	var earlier *plan.Step
	runs := d.executors != nil && !d.flags.Check
	for _, step := range d.prepared.Remaining.Steps {
		switch id := step.Cube.ID; {
		case !step.Cube.IsAttached():
			continue
		case d.flags.PrintOnly:
			return usageErrorf("task %s is attached to nopy's input and output, which a printed script cannot do; -n shows its command", id)
		case !runs:
		case d.flags.JSON:
			return usageErrorf("task %s is attached to standard output, which leaves no room for --json", id)
		case earlier != nil && task.AttachesThroughLogin(earlier) && carriesData(os.Stdin):
			return fmt.Errorf("tasks %s and %s are both attached, and the first would take input that it does not read\n"+
				"run them one at a time, or add </dev/null if they need no input", earlier.Cube.ID, id)
		}
		earlier = step
	}
	if earlier != nil {
		d.askOnControllingTerminal()
	}
	return nil
}

// stdoutIsTaken reports whether what tasks print has to go to standard error.
func (d *installation) stdoutIsTaken() bool { return d.flags.JSON || d.prepared.Remaining.Attaches() }

// askOnControllingTerminal lets nopy ask for a password although its input is a command's, as ssh does.
func (a *app) askOnControllingTerminal() {
	if isTerminal(os.Stdin) {
		return
	}
	a.terminal = sync.OnceValue(func() *prompt.Terminal {
		device, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
		if err != nil {
			return nil
		}
		return prompt.New(device, os.Environ())
	})
}

// exitError returns the error of a run that has been shown, and reports output that masking has changed.
func (a *app) exitError(ended deploy.Report, maskingErr error) error {
	if maskingErr != nil {
		a.console.Error(maskingErr)
	}
	for _, result := range ended.Results {
		if result.Status != run.Failed {
			continue
		}
		if result.Step.Cube.IsAttached() && result.ExitStatus != 0 {
			return attachedStatus(result.ExitStatus)
		}
		break
	}
	if ended.Err != nil || maskingErr != nil {
		return errReported
	}
	return nil
}

const maskedData = "%s holds the value of a secret, which is masked there, so it is not what was printed\nif that is a log, add 2>&1; if it is data, %s"

// checkMaskedOutput refuses the masked output of one host's command, in a file or a pipe.
func checkMaskedOutput(result run.Result) error {
	channel := run.Stdout
	if !result.Step.Host.HasShell() {
		channel = run.Script
	}
	if !result.Masked[channel] || result.Step.Host.IsMany() || !carriesData(os.Stdout) || isLog() {
		return nil
	}
	return fmt.Errorf(maskedData, "the command's output", "attach the command with -i")
}

// checkMaskedTaskOutput refuses the masked output of local tasks in a file. A pipe is how a CI job takes its log.
func (d *installation) checkMaskedTaskOutput() error {
	var problems []error
	for _, result := range d.ended.Results {
		if result.Masked[run.Stdout] && result.Step.Cube.IsLocalTask() && !d.stdoutIsTaken() && modeOf(os.Stdout).IsRegular() && !isLog() {
			problems = append(problems, fmt.Errorf(maskedData, "the output of task "+result.Step.Cube.ID, "give the task attach: true"))
		}
	}
	return errors.Join(problems...)
}

// isLog reports whether standard output is standard error too, and so holds nopy's own words anyway.
func isLog() bool {
	stdout, _ := os.Stdout.Stat() // a stream that is closed is like no other
	stderr, _ := os.Stderr.Stat()
	return os.SameFile(stdout, stderr)
}

func modeOf(stream *os.File) fs.FileMode {
	info, err := stream.Stat()
	if err != nil {
		return fs.ModeCharDevice // it is as good as /dev/null
	}
	return info.Mode()
}

// carriesData tells a file or a pipe from a terminal and from /dev/null.
func carriesData(stream *os.File) bool { return modeOf(stream)&fs.ModeCharDevice == 0 }

// isUnreadFile tells `nopy exec <file` from a loop or a script that is itself reading the file.
func isUnreadFile(stream *os.File) bool {
	info, err := stream.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return false
	}
	offset, err := stream.Seek(0, io.SeekCurrent)
	return err == nil && offset == 0
}
