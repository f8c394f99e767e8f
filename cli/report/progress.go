package report

import (
	"fmt"
	"io"
	"slices"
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
	running []*runningStep
	stop    chan struct{}
}

type runningStep struct {
	step    *plan.Step
	started time.Time
	masked  io.WriteCloser
	inert   *inertWriter
	spool   spool
}

// Progress starts to follow a run. Close it before the summary.
func (c *Console) Progress(resolved *plan.Plan, parallel int, check bool) *Progress {
	p := &Progress{console: c, labels: map[*plan.Step]string{}, grouped: parallel > 1 && len(resolved.Hosts) > 1, check: check, stop: make(chan struct{})}
	titles := c.titles(resolved)
	for _, hostPlan := range resolved.Hosts {
		for i, step := range hostPlan.Steps {
			p.labels[step] = fmt.Sprintf("[%d/%d] %s", i+1, len(hostPlan.Steps), titles[step])
		}
	}
	if p.grouped && c.Size != nil {
		c.Exclusive(func() { c.footer = p.footer })
		go p.tick()
	}
	return p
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

// Started returns the writer for a step's output.
func (p *Progress) Started(step *plan.Step) io.Writer {
	running := &runningStep{step: step, started: time.Now(), inert: &inertWriter{out: liveWriter{p.console}}}
	if p.grouped {
		running.inert.out = &running.spool
	}
	running.masked = p.console.Masker.Writer(running.inert)
	p.console.Exclusive(func() {
		if p.running = append(p.running, running); !p.grouped {
			p.heading(step)
		}
	})
	return running.masked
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

// Ended shows a step's result. The summary lists the steps that never started.
func (p *Progress) Ended(result run.Result) {
	var running *runningStep
	p.console.Exclusive(func() {
		if i := slices.IndexFunc(p.running, func(r *runningStep) bool { return r.step == result.Step }); i >= 0 {
			running = p.running[i]
			p.running = slices.Delete(p.running, i, i+1)
		}
	})
	if running == nil {
		return
	}
	running.masked.Close()
	running.inert.Close()
	p.console.Exclusive(func() {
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
