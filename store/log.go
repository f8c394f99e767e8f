package store

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"nopy/internal/suggest"
	"nopy/run"
)

// RunInfo is the part of a journal's first line that describes the run to people.
type RunInfo struct {
	// UniqueID is the run's $NOPY_RUN, which its resumes share.
	UniqueID string `json:"uniqueId,omitempty"`
	// Since is when the run began, or was last resumed by force. Its other resumes keep that.
	Since   time.Time `json:"since,omitzero"`
	User    string    `json:"user,omitempty"`
	Profile string    `json:"profile,omitempty"`
	// Commit is that of the project's git repository, and Dirty tells that its files differed from it.
	Commit string `json:"commit,omitempty"`
	Dirty  bool   `json:"dirty,omitempty"`
	// Named lists the cubes and targets on the command line, and Hosts the first few of the run's.
	Named   []string `json:"named,omitempty"`
	Hosts   []string `json:"on,omitempty"`
	Removal bool     `json:"removal,omitempty"`
	// Nested marks a run that a task of another has started.
	Nested bool `json:"nested,omitempty"`
}

// Damaged is the result of a run whose journal cannot be read.
const Damaged run.Status = "damaged"

// Log returns the runs without their steps, the most recent first. It reads only the ends of each journal.
func (f Folder) Log() []*Run {
	var runs []*Run
	for _, id := range f.runIDs() {
		head, err := f.readHead(id)
		if err != nil {
			runs = append(runs, &Run{ID: id, Result: Damaged})
			continue
		}
		head.Result = f.lastResult(id)
		if head.Result == "" {
			head.Result = f.unfinishedStatus(id)
		}
		runs = append(runs, head)
	}
	return runs
}

func (f Folder) unfinishedStatus(id string) run.Status {
	if f.isAlive(id) {
		return run.Running
	}
	return run.CutShort
}

// lastResult checks the last line against the checksum of the one before it.
func (f Folder) lastResult(id string) run.Status {
	file, err := os.Open(filepath.Join(f.runsDir(), id, eventsName))
	if err != nil {
		return Damaged
	}
	defer file.Close()
	_, _ = file.Seek(-256, io.SeekEnd) // a shorter file is read whole
	end, _ := io.ReadAll(file)
	start := bytes.LastIndex(end, []byte(`{"event":"`+finished+`"`))
	if start < sealLength || !bytes.HasSuffix(end, []byte("\n")) {
		return ""
	}
	sum, _ := strconv.ParseUint(string(end[start-len(`12345678"}`+"\n"):][:8]), 16, 32) // a wrong one fails the line
	last, err := (&lineReader{text: bufio.NewReader(bytes.NewReader(end[start:])), sum: checksum(sum)}).next()
	if err != nil {
		return Damaged
	}
	return last.Status
}

// Logged returns a run with its steps but without its session. The id may be "last", or a run's number alone.
func (f Folder) Logged(id string) (*Run, error) {
	ids := f.runIDs()
	i := slices.IndexFunc(ids, func(known string) bool { return id == "last" || id == known || id == strconv.Itoa(numberOf(known)) })
	switch {
	case len(ids) == 0:
		return nil, f.errNoRun()
	case i < 0:
		return nil, fmt.Errorf("there is no run %q in %s\n%s", id, f.Dir, suggest.Hint(id, ids, "`nopy log` lists the runs"))
	}
	found, err := f.readEvents(ids[i], false)
	if err == nil && found.Result == "" {
		found.Result = f.unfinishedStatus(found.ID)
	}
	return found, err
}
