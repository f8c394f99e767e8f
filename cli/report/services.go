package report

import (
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/fatih/color"

	"nopy/internal/display"
	"nopy/internal/pipe"
	"nopy/model/plan"
	"nopy/run"
)

var serviceColours = []color.Attribute{color.FgCyan, color.FgMagenta, color.FgBlue, color.FgGreen, color.FgYellow}

// Services shows the lines of services as they come, each behind a name. It is a service.Display.
type Services struct {
	Console *Console

	// byID holds a serviceLabel for each step.
	byID sync.Map
}

type serviceLabel struct {
	name   string
	colour color.Attribute
	stdout Printer
}

// Register names a plan's services: a local one by its task, and a remote one by its host. More is added only to tell two apart.
// The standard output of one that was named is a result. That of any other must not come between the results of the tasks that need it.
func (s *Services) Register(resolved *plan.Plan, distinctions map[*plan.Step]string, results Printer) {
	onHost, standing := map[string]int{}, resolved.StandingServices()
	services := slices.DeleteFunc(slices.Clone(resolved.Steps), func(step *plan.Step) bool { return !step.Cube.IsService() })
	for _, step := range services {
		if !step.Cube.IsLocalTask() {
			onHost[step.Host.Spec]++
		}
	}
	for i, step := range services {
		name := distinguished(step.Cube.ID, distinctions[step])
		switch {
		case step.Cube.IsLocalTask():
		case onHost[step.Host.Spec] == 1:
			name = step.Host.Spec
		default:
			name = step.Host.Spec + " " + name
		}
		stdout := s.Console.Printer
		if standing[step] {
			stdout = results
		}
		s.byID.Store(step.ID, serviceLabel{display.Line(name), serviceColours[i%len(serviceColours)], stdout})
	}
}

// Lines masks before it cuts lines, since a secret may have several.
func (s *Services) Lines(step *plan.Step) (stdout, stderr io.WriteCloser) {
	stored, _ := s.byID.Load(step.ID)
	own := stored.(serviceLabel)
	open := func(to Printer) io.WriteCloser {
		filters := chain{&pipe.Lines{To: exclusiveWriter{s.Console, to.Out}, Prefix: to.paint(own.colour, "["+own.name+"]") + " "}}
		if !step.Cube.IsLocalTask() {
			filters = append(filters, &escapingWriter{out: filters, unindented: true})
		}
		return append(filters, s.Console.Masker.Writer(filters))
	}
	return open(own.stdout), open(s.Console.Printer)
}

// Ended says at once that a service has ended, since the run may take a while to stop.
func (s *Services) Ended(result run.Result) {
	line := s.Console.paint(color.FgRed, marks[run.Failed].sign+" "+titleOf([]run.Result{result})) + ": " + display.Line(s.Console.Masker.Text(result.Reason))
	s.Console.Exclusive(func() { s.Console.Linef("%s", line) })
}

// chain is filters of which each writes to the one before it.
type chain []io.WriteCloser

func (c chain) Write(text []byte) (int, error) { return c[len(c)-1].Write(text) }

func (c chain) Close() (err error) {
	for _, filter := range slices.Backward(c) {
		err = errors.Join(err, filter.Close())
	}
	return err
}
