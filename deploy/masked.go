package deploy

import (
	"io"
	"slices"
	"sync"

	"nopy/model/secret"
	"nopy/run"
)

// masked passes events on with every secret hidden, so that no listener ever sees one.
func masked(masker *secret.Masker, next run.Listener) run.Listener {
	var streams sync.Map // *plan.Step → io.WriteCloser
	return func(event run.Event) {
		stream, started := streams.Load(event.Step)
		switch event.Kind {
		case run.Started:
			streams.Store(event.Step, masker.Writer(run.Printer(event.Step, next)))
		case run.Printed:
			_, _ = stream.(io.Writer).Write(event.Text) // a listener cannot fail
			return
		case run.Ended:
			if streams.Delete(event.Step); started {
				stream.(io.Closer).Close()
			}
			event.Reason, event.Operations = masker.Text(event.Reason), slices.Clone(event.Operations)
			event.Hosts = slices.Clone(event.Hosts)
			for i := range event.Hosts {
				event.Hosts[i].Name = masker.Text(event.Hosts[i].Name)
			}
			for i := range event.Operations {
				event.Operations[i].Name = masker.Text(event.Operations[i].Name)
			}
		}
		next(event)
	}
}
