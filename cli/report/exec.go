package report

import (
	"bytes"
	"io"
	"sync"

	"nopy/deploy"
	"nopy/internal/display"
	"nopy/internal/pipe"
	"nopy/model/plan"
	"nopy/run"
)

// ExecOutput shows what hosts print under `nopy exec`.
type ExecOutput struct {
	Console *Console
	Stdout  io.Writer
	// Named puts the host's name before each line. Without that, Raw passes standard output on byte for byte.
	Named, Raw bool
	// Kept holds the output back for WriteJSON.
	Kept bool

	byStep sync.Map // *plan.Step → *hostOutput
}

// hostOutput holds one host's standard output and error.
type hostOutput struct {
	streams [2]io.Writer
	kept    [2]bytes.Buffer
	closers []io.Closer
}

type exclusiveWriter struct {
	console *Console
	to      io.Writer
}

func (w exclusiveWriter) Write(text []byte) (n int, err error) {
	w.console.Exclusive(func() { n, err = w.to.Write(text) })
	return n, err
}

func (e *ExecOutput) open(step *plan.Step) *hostOutput {
	opened := &hostOutput{}
	for i, stream := range []io.Writer{e.Stdout, e.Console.Out} {
		opened.streams[i] = exclusiveWriter{e.Console, stream}
		through := func(filter io.WriteCloser) {
			opened.streams[i] = filter
			opened.closers = append([]io.Closer{filter}, opened.closers...)
		}
		switch {
		case e.Kept:
			through(&pipe.Ends{To: &opened.kept[i]})
		case e.Named && step.Host.HasShell(): // pyinfra names the other hosts itself
			through(&pipe.Lines{To: opened.streams[i], Prefix: "[" + display.Line(step.Host.Spec) + "] "})
			fallthrough
		case e.Named || !e.Raw || i > 0:
			through(&escapingWriter{out: opened.streams[i], unindented: true})
		}
	}
	return opened
}

// Show is a run.Listener. It expects events whose secrets are masked.
func (e *ExecOutput) Show(event run.Event) {
	stored, started := e.byStep.Load(event.Step)
	switch {
	case event.Kind == run.Started:
		e.byStep.Store(event.Step, e.open(event.Step))
	case event.Kind == run.Printed && (event.Channel == run.Stdout || event.Channel == run.Script && !event.Step.Host.HasShell()):
		_, _ = stored.(*hostOutput).streams[0].Write(event.Text) // the stream stops the run
	case event.Kind == run.Printed && event.Channel == run.Script:
		_, _ = stored.(*hostOutput).streams[1].Write(event.Text) // output that cannot be shown must not stall the command
	case event.Kind == run.Ended:
		for i := 0; started && i < len(stored.(*hostOutput).closers); i++ {
			stored.(*hostOutput).closers[i].Close()
		}
		if !event.Status.Done() && !event.Step.Host.HasShell() {
			for _, line := range event.LastLines {
				e.Console.Say(line)
			}
		}
		if passesStatusOn := event.Step.Cube.IsAttached() && event.ExitStatus != 0; !event.Status.Done() && !passesStatusOn {
			e.Console.Say(marks[event.Status].sign + " " + event.Step.Host.Spec + ": " + event.Reason)
		}
	}
}

// WriteJSON writes the document of `exec --json`.
func (e *ExecOutput) WriteJSON(p Printer, ended deploy.Report) {
	p.Linef("{\n  \"success\": %t,", ended.Err == nil)
	listJSON(p, "results", ended.Results, func(result run.Result) any {
		entry := struct {
			Host       string     `json:"host"`
			Status     run.Status `json:"status"`
			Reason     string     `json:"reason,omitempty"`
			ExitStatus *int       `json:"exitStatus"`
			DurationMs int64      `json:"durationMs"`
			Stdout     string     `json:"stdout"`
			Stderr     string     `json:"stderr"`
		}{Host: result.Step.Host.Spec, Status: result.Status, Reason: result.Reason, DurationMs: result.Duration.Milliseconds()}
		if result.Status.Done() || result.ExitStatus != 0 {
			entry.ExitStatus = &result.ExitStatus
		}
		if stored, started := e.byStep.Load(result.Step); started {
			entry.Stdout = stored.(*hostOutput).kept[0].String()
			entry.Stderr = stored.(*hostOutput).kept[1].String()
		}
		return entry
	})
	p.Linef("\n}")
}
