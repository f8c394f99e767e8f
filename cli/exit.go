package cli

import (
	"errors"
	"fmt"
	"strconv"
	"syscall"

	"nopy/cli/prompt"
	"nopy/run"
)

// The exit statuses of nopy's own.
const (
	exitSuccess = 0
	exitFailure = 1
	exitUsage   = 2
	exitDrift   = 3
)

func exitBySignal(signal syscall.Signal) int { return run.Interruption{Signal: signal}.Status() }

// exitMeanings returns each status with what it says, for the man page.
func exitMeanings() [][2]string {
	row := func(status int, meaning string) [2]string { return [2]string{strconv.Itoa(status), meaning} }
	return [][2]string{
		row(exitSuccess, "All that was asked was done."),
		row(exitFailure, "A step failed or was skipped, or another error occurred."),
		row(exitUsage, "The command line is wrong."),
		row(exitDrift, "With --exit-code: a check found something to change, or status found a host that needs attention."),
		row(exitBySignal(syscall.SIGHUP), "SIGHUP."),
		row(exitBySignal(syscall.SIGINT), "SIGINT, or a prompt that was cancelled or answered no."),
		row(exitBySignal(syscall.SIGTERM), "SIGTERM."),
		{"Any other", "An attached command has failed with that status, which may also be one of the above."},
	}
}

// errReported is returned by a command that has told the user of its failure already.
var errReported = errors.New("failed")

type usageError struct{ error }

func usageErrorf(format string, args ...any) error {
	return usageError{fmt.Errorf(format+"\n`nopy --help` and `nopy COMMAND --help` show the usage", args...)}
}

// errDrift is returned by a check that has found something to change, and has said so.
var errDrift = fmt.Errorf("%w: drift", errReported)

// attachedStatus is the exit status of an attached command that has failed.
type attachedStatus int

func (s attachedStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

func (attachedStatus) Unwrap() error { return errReported }

func exitStatus(err error) int {
	var interruption run.Interruption
	var attached attachedStatus
	switch {
	case err == nil:
		return exitSuccess
	case errors.As(err, &interruption):
		return interruption.Status()
	case errors.Is(err, prompt.ErrCancelled):
		return exitBySignal(syscall.SIGINT)
	case errors.As(err, &attached):
		return int(attached)
	case errors.Is(err, errDrift):
		return exitDrift
	case errors.As(err, new(usageError)):
		return exitUsage
	default:
		return exitFailure
	}
}
