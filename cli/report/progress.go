package report

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/fatih/color"

	"nopy/model/plan"
	"nopy/run"
)

// Progress shows a run as it goes. With one host at a time output is live; with
// more, each step's output comes in one piece when the step ends.
type Progress struct {
	console *Console
	labels  map[*plan.Step]string
	grouped bool
	check   bool
	// running lists the steps under way for the footer, and byStep finds one without the console's lock.
	running []*runningStep
	byStep  sync.Map
	stop    chan struct{}
}

type runningStep struct {
	step    *plan.Step
	started time.Time
	inert   *inertWriter
	spool   spool
}

// Progress starts to follow a run. Close it before the summary.
func (c *Console) Progress(resolved *plan.Plan, parallel int, check bool) *Progress {
	p := &Progress{console: c, labels: map[*plan.Step]string{}, grouped: (parallel > 1 || slices.ContainsFunc(resolved.Steps, inWideStage)) && len(resolved.Hosts) > 1, check: check, stop: make(chan struct{})}
	titles := c.titles(resolved)
	for _, share := range resolved.ByHost() {
		for i, step := range share.Steps {
			p.labels[step] = fmt.Sprintf("[%d/%d] %s", i+1, len(share.Steps), titles[step])
		}
	}
	if p.grouped && c.Size != nil {
		c.Exclusive(func() { c.footer = p.footer })
		go p.tick()
	}
	return p
}

func inWideStage(step *plan.Step) bool {
	for turn := range step.Turns() {
		if turn.Stage.Window > 1 {
			return true
		}
	}
	return false
}

func (p *Progress) tick() {
	for ticks := time.Tick(time.Second); ; {
		select {
		case <-p.stop:
			return
		case <-ticks:
			p.console.Exclusive(func() {})
		}
	}
}

func (p *Progress) footer() []string {
	lines := make([]string, len(p.running))
	for i, running := range p.running {
		lines[i] = fmt.Sprintf("%4ds %s", int(time.Since(running.started).Seconds()), p.labels[running.step])
	}
	return lines
}

// Close takes the live lines off the terminal.
func (p *Progress) Close() {
	close(p.stop)
	p.console.Exclusive(func() { p.console.footer = nil })
}

// Show is the progress's run.Listener. It expects events whose secrets are masked.
func (p *Progress) Show(event run.Event) {
	stored, started := p.byStep.Load(event.Step)
	switch {
	case event.Kind == run.Started:
		p.start(event)
	case !started: // the summary lists the steps that never started
	case event.Kind == run.Printed:
		_, _ = stored.(*runningStep).inert.Write(event.Text) // output that cannot be shown must not stall the deploy
	default:
		p.end(stored.(*runningStep), event.Result)
	}
}

func (p *Progress) start(event run.Event) {
	running := &runningStep{step: event.Step, started: event.Time, inert: &inertWriter{out: liveWriter{p.console}}}
	if p.byStep.Store(event.Step, running); p.grouped {
		running.inert.out = &running.spool
	}
	p.console.Exclusive(func() {
		if p.running = append(p.running, running); !p.grouped {
			p.heading(event.Step)
		}
	})
}

// liveWriter keeps output from landing in the middle of a password prompt.
type liveWriter struct{ console *Console }

func (w liveWriter) Write(data []byte) (n int, err error) {
	w.console.Exclusive(func() { n, err = w.console.Out.Write(data) })
	return n, err
}

func (p *Progress) heading(step *plan.Step) {
	p.console.Linef("%s", p.console.paint(color.Bold, "▶ "+p.labels[step]))
}

func (p *Progress) end(running *runningStep, result run.Result) {
	p.byStep.Delete(result.Step)
	running.inert.Close()
	p.console.Exclusive(func() {
		p.running = slices.DeleteFunc(p.running, func(other *runningStep) bool { return other == running })
		if p.grouped {
			p.heading(result.Step)
			running.spool.drain(p.console.Out)
		}
		mark := marks[result.Status]
		p.console.Linef("%s in %s\n", p.console.paint(mark.colour, mark.sign+" "+p.labels[result.Step]+": "+statusWord(result.Status, p.check)), roundTime(result.Duration))
	})
}

func roundTime(duration time.Duration) time.Duration {
	if duration < time.Second {
		return duration.Round(time.Millisecond)
	}
	return duration.Round(100 * time.Millisecond)
}
