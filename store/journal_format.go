package store

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"time"

	"nopy/run"
	"nopy/run/fingerprint"
)

// journalVersion is the version of the journal's format.
const journalVersion = 1

const eventsName = "events.jsonl"

// The events that frame those of the steps. A journal starts with began, session and a planned for each step.
const (
	began        run.EventKind = "began"
	sessionSaved run.EventKind = "session"
	planned      run.EventKind = "planned"
	finished     run.EventKind = "finished"
)

// outdated says of a finished step that it has to run again.
const outdated run.EventKind = "outdated"

// line is one event in the journal. Each kind uses some of the fields.
type line struct {
	Event run.EventKind `json:"event"`
	Time  time.Time     `json:"time,omitzero"`

	Version int               `json:"version,omitempty"`
	Run     string            `json:"run,omitempty"`
	Entry   string            `json:"entry,omitempty"`
	Resumes string            `json:"resumes,omitempty"`
	PID     int               `json:"pid,omitempty"`
	Steps   int               `json:"steps,omitempty"`
	Images  map[string]string `json:"images,omitempty"`
	RunInfo

	Session json.RawMessage `json:"session,omitempty"`

	Step        string            `json:"step,omitempty"`
	Cube        string            `json:"cube,omitempty"`
	Host        string            `json:"host,omitempty"`
	Distinction string            `json:"distinction,omitempty"`
	Digests     map[string]string `json:"digests,omitempty"`
	// Read names the files behind the digest of that name, unless an earlier line with that digest has.
	Read       []string          `json:"read,omitempty"`
	Status     run.Status        `json:"status,omitempty"`
	Reason     string            `json:"reason,omitempty"`
	DurationMs int64             `json:"durationMs,omitempty"`
	Operations []run.Operation   `json:"operations,omitempty"`
	Hosts      []run.HostOutcome `json:"hosts,omitempty"`
	Image      string            `json:"image,omitempty"`
	Place      string            `json:"place,omitempty"`
	LastLines  []string          `json:"lastLines,omitempty"`
	ExitStatus int               `json:"exitStatus,omitempty"`
	Local      bool              `json:"local,omitempty"`
	OnFailure  bool              `json:"onFailure,omitempty"`
	Untouched  bool              `json:"untouched,omitempty"`
	// Output is the name of the step's file, and OutputBytes its size.
	Output      string `json:"output,omitempty"`
	OutputBytes int64  `json:"outputBytes,omitempty"`
}

// checksum covers every line so far, so one that is changed, moved or taken out shows.
type checksum uint32

// seal returns the end of the line that starts with body.
func (c *checksum) seal(body []byte) []byte {
	*c = checksum(crc32.Update(uint32(*c), crc32.IEEETable, body))
	return fmt.Appendf(nil, `,"sum":"%08x"}`+"\n", *c)
}

const sealLength = len(`,"sum":"12345678"}` + "\n")

func (c *checksum) appendLine(text []byte, event line) []byte {
	encoded, _ := json.Marshal(event) // it holds only plain data
	body := bytes.TrimSuffix(encoded, []byte("}"))
	return append(append(text, body...), c.seal(body)...)
}

// lineReader reads a journal's events and checks each.
type lineReader struct {
	text   *bufio.Reader
	sum    checksum
	number int
	// filesByDigest holds the files behind each digest so far.
	filesByDigest map[string][]string
}

// next returns io.EOF after the last whole line: one that a kill cut short does not count.
func (r *lineReader) next() (event line, err error) {
	r.number++
	text, err := r.text.ReadBytes('\n')
	if err != nil {
		return event, err
	}
	body := text[:max(0, len(text)-sealLength)]
	if json.Unmarshal(text, &event) == nil && event.Version > journalVersion {
		return event, fmt.Errorf("it has version %d, which a later nopy wrote", event.Version)
	}
	if event.Event == "" || !bytes.Equal(r.sum.seal(body), text[len(body):]) {
		return event, errors.New("the line is not as nopy wrote it")
	}
	digest := event.Digests[fingerprint.Read]
	if event.Read == nil {
		event.Read = r.filesByDigest[digest]
	} else if r.filesByDigest != nil {
		r.filesByDigest[digest] = event.Read
	}
	return event, nil
}

// expect reads a line that a journal cannot be without.
func (r *lineReader) expect(kind run.EventKind) (line, error) {
	event, err := r.next()
	if errors.Is(err, io.EOF) || err == nil && event.Event != kind {
		err = fmt.Errorf("the event %q is missing", kind)
	}
	return event, err
}
