package deploy

import (
	"bytes"
	"slices"
	"strings"
	"sync"

	"nopy/internal/pipe"
	"nopy/model/secret"
	"nopy/run"
)

// masked passes events on with every secret hidden, so that no listener ever sees one. It gives each failure its last lines.
func masked(masker *secret.Masker, next run.Listener) run.Listener {
	var running sync.Map // *plan.Step → *stepOutput
	return func(event run.Event) {
		stored, started := running.Load(event.Step)
		switch {
		case event.Kind == run.Started:
			running.Store(event.Step, &stepOutput{masker: masker, next: next})
		case event.Kind == run.Printed && started:
			stored.(*stepOutput).print(event)
			return
		case event.Kind == run.Printed:
			return
		case started:
			running.Delete(event.Step)
			if lines := stored.(*stepOutput).close(); event.Status == run.Failed && !event.Untouched {
				event.LastLines = lines
			}
			for channel, stream := range stored.(*stepOutput).streams {
				event.Masked[channel] = stream != nil && stream.Changed
			}
		}
		event.Reason = masker.Text(event.Reason)
		event.Operations = slices.Clone(event.Operations)
		event.Hosts = slices.Clone(event.Hosts)
		for i := range event.Hosts {
			event.Hosts[i].Name = masker.Text(event.Hosts[i].Name)
		}
		for i := range event.Operations {
			event.Operations[i].Name = masker.Text(event.Operations[i].Name)
		}
		next(event)
	}
}

// stepOutput masks each channel of one step by itself, since another's text may come in the middle of a secret.
type stepOutput struct {
	masker  *secret.Masker
	next    run.Listener
	streams [run.Channels]*secret.Stream
	// ofCommands and ofAll end with what the latest operation has printed.
	ofCommands, ofAll []byte
}

func (p *stepOutput) print(event run.Event) {
	if event.Channel == run.Doing {
		p.ofCommands = p.ofCommands[:0]
		p.ofAll = p.ofAll[:0]
		event.Text = []byte(p.masker.Text(string(event.Text)))
		p.next(event)
		return
	}
	if p.streams[event.Channel] == nil {
		p.streams[event.Channel] = p.masker.Writer(pipe.Func(func(text []byte) {
			p.ofAll = keepEnd(p.ofAll, text)
			if event.Channel == run.CommandStdout || event.Channel == run.CommandStderr {
				p.ofCommands = keepEnd(p.ofCommands, text)
			}
			event.Text = text
			p.next(event)
		}))
	}
	_, _ = p.streams[event.Channel].Write(event.Text) // a listener cannot fail
}

// How much of a failure's output is shown.
const lastLines, lastBytes = 20, 8 << 10

func keepEnd(kept, text []byte) []byte {
	kept = append(kept, text[max(0, len(text)-lastBytes):]...)
	if len(kept) > 2*lastBytes {
		return append(kept[:0], kept[len(kept)-lastBytes:]...)
	}
	return kept
}

// close passes on what the masks have held back, and returns the last lines of the commands, or else of all channels.
func (p *stepOutput) close() []string {
	for _, stream := range p.streams {
		if stream != nil {
			stream.Close()
		}
	}
	text := bytes.TrimSpace(p.ofCommands)
	if len(text) == 0 {
		text = bytes.TrimRight(p.ofAll, "\n")
	}
	if len(text) == 0 {
		return nil
	}
	lines := strings.Split(string(text[max(0, len(text)-lastBytes):]), "\n")
	return lines[max(0, len(lines)-lastLines):]
}
