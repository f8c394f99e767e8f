// Nopy is a task runner for servers: it resolves cubes into a graph and deploys
// them in order through pyinfra.
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"nopy/cli"
	"nopy/connection"
	"nopy/run"
	"nopy/run/task"
)

func main() {
	if connection.IsAskpass() {
		os.Exit(connection.Askpass())
	}
	if task.IsGuard() {
		task.Guard()
		return
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	// A closed pipe must be an error that nopy can report, not its sudden end.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		first := run.Interruption{Signal: (<-signals).(syscall.Signal)}
		cancel(first)
		awaitSecond(signals)
		task.KillAll()
		os.Exit(first.Status()) // pyinfra's workers die with this process
	}()
	// Pages that are never touched cost no memory, and most commands then end before the first collection.
	ballast := make([]byte, 8<<20)
	status := cli.Run(ctx, os.Args[1:])
	runtime.KeepAlive(ballast)
	os.Exit(status)
}

// awaitSecond passes over a hangup that follows at once: a terminal that closes sends one, and its shell another.
func awaitSecond(signals <-chan os.Signal) {
	first := time.Now()
	for second := range signals {
		if second != syscall.SIGHUP || time.Since(first) > time.Second {
			return
		}
	}
}
