package report

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fatih/color"

	"nopy/internal/display"
	"nopy/internal/pipe"
	"nopy/model/plan"
	"nopy/run"
)

// holdTime is how long the output of a step that runs alone waits for the step's own line to go above it.
const holdTime = time.Second

// Progress shows a run as it goes: a line for each step, and below it what the step changed and printed.
type Progress struct {
	// Check has it say what would change, and Verbose show pyinfra's own output.
	Check, Verbose bool
	// Stdout takes the standard output of local tasks.
	Stdout io.Writer
	// Distinctions tell the steps of one cube on one host apart.
	Distinctions map[*plan.Step]string

	console *Console
	labels  map[*plan.Step]string
	// running lists the steps under way for the footer, and byStep finds one without the console's lock.
	running []*runningStep
	byStep  sync.Map
	stop    chan struct{}
	lost    error
}

// runningStep is guarded by the console's lock.
type runningStep struct {
	step    *plan.Step
	started time.Time
	// alone tells that no other step's output can come in between, and live that its own is shown as it comes.
	alone, live, ended bool
	escaped            escapingWriter
	// held is the output that has not been shown yet, and stdout the same for a local task's result.
	held      bytes.Buffer
	ends      pipe.Ends
	stdout    spool
	operation string
	lastLine  []byte
}

func (r *runningStep) mayHaveTerminal() bool {
	return r.alone && (r.step.Cube.IsLocalTask() || r.step.Cube.IsAttached())
}

// Progress starts to follow a run. Close it before the recap.
func (c *Console) Progress(resolved *plan.Plan) *Progress {
	p := &Progress{console: c, labels: map[*plan.Step]string{}, stop: make(chan struct{}), Distinctions: c.distinctions(resolved)}
	for _, share := range resolved.ByHost() {
		var expected []*plan.Step
		for _, step := range share.Steps {
			p.labels[step] = distinguished(stepName(step), p.Distinctions[step])
			if step.OnFailure == nil && !step.Cube.IsLocalTask() {
				expected = append(expected, step)
			} else {
				p.labels[step] = handlerPrefix(step) + p.labels[step]
			}
		}
		for i, step := range expected {
			p.labels[step] = fmt.Sprintf("[%d/%d] %s", i+1, len(expected), p.labels[step])
		}
	}
	if c.Size != nil && !c.Quiet {
		c.Exclusive(func() { c.footer = p.footer })
		go p.tick()
	}
	return p
}

func (p *Progress) tick() {
	for ticks := time.Tick(250 * time.Millisecond); ; {
		select {
		case <-p.stop:
			return
		case <-ticks:
			p.console.Exclusive(func() {})
		}
	}
}

// footer has no lines while a task may have the terminal, or while a script waits in the middle of a line.
func (p *Progress) footer() (lines []string) {
	columns, _ := p.console.Size()
	for _, r := range p.running {
		if r.mayHaveTerminal() || r.live && r.escaped.lineOpen {
			return nil
		}
		last := bytes.TrimRight(r.lastLine, " \r\n")
		parts := []string{p.labels[r.step], shorten(r.operation, max(16, columns/4)), string(bytes.TrimSpace(last[bytes.LastIndexAny(last, "\r\n")+1:]))}
		parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
		lines = append(lines, fmt.Sprintf("%4ds %s", int(time.Since(r.started).Seconds()), display.Line(strings.Join(parts, " › "))))
	}
	return lines
}

// Close takes the live lines off the terminal. Its error tells that a task's standard output is not whole.
func (p *Progress) Close() error {
	close(p.stop)
	p.console.Exclusive(func() { p.console.footer = nil })
	return p.lost
}

// Show is the progress's run.Listener. It expects events whose secrets are masked.
func (p *Progress) Show(event run.Event) {
	stored, started := p.byStep.Load(event.Step)
	switch {
	case event.Kind == run.Started:
		p.start(event)
	case event.Kind == run.Printed:
		p.print(stored.(*runningStep), event.Channel, event.Text)
	case started: // the recap lists the steps that never started
		p.end(stored.(*runningStep), event.Result)
	}
}

func (p *Progress) start(event run.Event) {
	r := &runningStep{step: event.Step, started: event.Time, alone: event.Alone}
	r.ends.To, r.escaped.out = &r.held, &r.ends
	p.byStep.Store(event.Step, r)
	p.console.Exclusive(func() { p.running = append(p.running, r) })
}

func (p *Progress) print(r *runningStep, channel run.Channel, text []byte) {
	isTask := !r.step.Cube.UsesPyinfra()
	p.console.locked(func() {
		switch {
		case channel == run.Doing && !isTask:
			r.operation = string(text)
			r.lastLine = nil
		case channel != run.Doing && channel != run.Detail:
			const longest = 400
			r.lastLine = append(r.lastLine, text[max(0, len(text)-longest):]...)
			r.lastLine = r.lastLine[max(0, len(r.lastLine)-longest):]
		}
	})
	shown := channel == run.Script || channel == run.Logged || channel == run.Stdout || channel == run.Detail && p.Verbose
	switch {
	case channel == run.Doing && r.mayHaveTerminal():
		p.console.Exclusive(func() { p.startStreaming(r) })
	case shown && r.alone:
		p.console.Exclusive(func() { p.write(r, channel, text) })
	case shown:
		p.console.locked(func() { p.write(r, channel, text) })
	}
}

// write leaves a local task's text as it is, since no host has had a hand in it.
func (p *Progress) write(r *runningStep, channel run.Channel, text []byte) {
	if r.alone && !r.live && (p.Verbose || r.held.Len()+len(text) > pipe.Kept) {
		p.startStreaming(r)
	} else if r.alone && !r.live && r.held.Len() == 0 {
		time.AfterFunc(holdTime, func() { p.console.Exclusive(func() { p.startStreaming(r) }) })
	}
	to := io.Writer(&r.escaped)
	switch {
	case !r.step.Cube.IsLocalTask():
	case channel != run.Stdout:
		to = r.escaped.out
	case r.live:
		to = p.Stdout
	default:
		to = &r.stdout
	}
	_, _ = to.Write(text) // output that cannot be shown must not stall the deploy
}

func (p *Progress) startStreaming(r *runningStep) {
	if !r.live && !r.ended {
		if !p.console.Quiet || !r.step.Cube.IsLocalTask() {
			p.console.Linef("%s", p.console.paint(color.Bold, "▶ "+p.labels[r.step]))
		}
		_, _ = r.held.WriteTo(p.console.Out) // as for all output
		r.live, r.escaped.out = true, p.console.Out
	}
}

func (p *Progress) end(r *runningStep, result run.Result) {
	p.byStep.Delete(result.Step)
	p.console.Exclusive(func() {
		p.running = slices.DeleteFunc(p.running, func(other *runningStep) bool { return other == r })
		r.escaped.Close()
		r.ends.Close()
		r.ended = true
		// Only its line tells which host has printed a text.
		if !p.console.Quiet || r.held.Len() > 0 && !r.step.Cube.IsLocalTask() {
			p.console.stepLines(p.labels[r.step], result.Outcome, result.Duration, p.Check)
		}
		if text := r.held.Bytes(); len(text) > 0 {
			p.console.Linef("%s", bytes.TrimSuffix(text, []byte("\n")))
		}
		if err := r.stdout.drain(p.Stdout); err != nil {
			p.lost = fmt.Errorf("some of the output of %s was lost: %w\nfree some space, or set TMPDIR to another folder", r.step.Cube.ID, err)
		}
	})
}

// stepLines writes how a step ended, and the operations that changed something.
func (p Printer) stepLines(label string, outcome run.Outcome, duration time.Duration, check bool) {
	mark := marks[outcome.Status]
	line := p.paint(mark.colour, mark.sign+" "+label+": "+statusWord(outcome.Status, check))
	if duration > 0 {
		line += " in " + roundTime(duration).String()
	}
	if outcome.Reason != "" && (outcome.Status.Done() || outcome.Status == run.Skipped) {
		line += p.faint(" (" + outcome.Reason + ")")
	}
	p.Linef("%s", line)
	var names []string
	hosts := map[string][]string{}
	for _, operation := range outcome.Operations {
		if operation.Status != run.Changed {
			continue
		}
		if hosts[operation.Name] == nil {
			names = append(names, operation.Name)
		}
		hosts[operation.Name] = append(hosts[operation.Name], operation.Host)
	}
	for _, name := range names {
		if on := slices.Compact(hosts[name]); outcome.Hosts != nil {
			name += " on " + abridge(on)
		}
		p.Linef("%s~ %s", indent, display.Line(name))
	}
}

func roundTime(duration time.Duration) time.Duration {
	if duration < time.Second {
		return max(time.Millisecond, duration.Round(time.Millisecond))
	}
	return duration.Round(100 * time.Millisecond)
}
