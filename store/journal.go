package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"nopy/run"
	"nopy/run/fingerprint"
)

// Journal appends the events of a run to its folder.
type Journal struct {
	folder Folder
	dir    string
	file   *os.File
	// alive is held for as long as the run's process lives.
	alive *flock.Flock

	mutex sync.Mutex
	run   *Run
	sum   checksum
	// unwritten holds the events that the disk has not taken yet, and written counts the bytes that it has.
	unwritten []byte
	written   int64
	outputs   map[string]*output
	warned    bool
	// listedDigests holds the digests whose files an earlier line has listed.
	listedDigests map[string]bool

	// syncing lets steps that start together share one fsync.
	syncing sync.Mutex
	synced  int64
}

// createJournal names the run and writes its plan. The folder gets its final name only once the plan is complete.
func (f Folder) createJournal(started *Run) (*Journal, error) {
	if err := MakeState(f.Dir, runsName); err != nil {
		return nil, err
	}
	started.ID, started.PID, started.Began = f.nextRunID(), os.Getpid(), time.Now()
	started.index()
	j := &Journal{folder: f, dir: filepath.Join(f.runsDir(), draftName), run: started, outputs: map[string]*output{}, listedDigests: map[string]bool{}}
	j.alive = flock.New(j.dir, flock.SetFlag(os.O_RDONLY))
	err := errors.Join(os.RemoveAll(j.dir), os.Mkdir(j.dir, 0o700))
	if err == nil {
		err = j.writePlan()
	}
	final := filepath.Join(f.runsDir(), started.ID)
	if err == nil {
		err = os.Rename(j.dir, final)
	}
	if err != nil {
		j.discard()
		return nil, err
	}
	j.dir = final
	return j, nil
}

func (j *Journal) writePlan() (err error) {
	if j.file, err = os.OpenFile(filepath.Join(j.dir, eventsName), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
		return err
	}
	r := j.run
	session, _ := json.Marshal(r.Session) // it holds only plain data
	j.add(line{Event: began, Time: r.Began, Version: journalVersion, Run: r.ID, Entry: r.Entry, Resumes: r.Resumes, PID: r.PID, Steps: len(r.Steps), Images: r.Images, RunInfo: r.RunInfo})
	j.add(line{Event: sessionSaved, Session: session})
	for _, step := range r.Steps {
		j.add(line{
			Event: planned, Step: step.ID, Cube: step.Cube, Host: step.Host, Distinction: step.Distinction, Local: step.Local, OnFailure: step.OnFailure,
			Digests: step.Digests, Read: step.ReadNames, Status: step.Status, Hosts: step.Hosts,
		})
	}
	for _, step := range r.Steps {
		if step.Outdated {
			j.add(line{Event: outdated, Step: step.ID})
		}
	}
	return errors.Join(j.alive.Lock(), j.write(), j.file.Sync())
}

func (j *Journal) discard() {
	j.file.Close()
	j.alive.Close()
	os.RemoveAll(j.dir)
}

func (j *Journal) add(event line) {
	// A release has thousands of files, and each host gets the same.
	if digest := event.Digests[fingerprint.Read]; j.listedDigests[digest] {
		event.Read = nil
	} else {
		j.listedDigests[digest] = true
	}
	j.unwritten = j.sum.appendLine(j.unwritten, event)
}

// write keeps what the disk does not take for the next attempt, so a full disk leaves no gap.
func (j *Journal) write() error {
	n, err := j.file.Write(j.unwritten)
	j.unwritten = j.unwritten[n:]
	j.written += int64(n)
	return err
}

// Record is the journal's run.Listener. A step's start is on disk, with every earlier event, when it returns.
func (j *Journal) Record(event run.Event) {
	if event.Kind == run.Printed {
		if event.Channel != run.Doing {
			_, _ = j.outputOf(event.Step.ID).Write(event.Text) // closing it tells of any error
		}
		return
	}
	entry := line{
		Event: event.Kind, Time: event.Time, Step: event.Step.ID, Status: event.Status, Reason: event.Reason,
		DurationMs: event.Duration.Milliseconds(), Operations: event.Operations, Hosts: event.Hosts, Image: event.Image, Digests: event.Digests, Read: event.ReadNames,
		Place: event.Place, LastLines: event.LastLines, ExitStatus: event.ExitStatus, Untouched: event.Untouched,
	}
	if event.Kind == run.Ended {
		entry.Output, entry.OutputBytes = j.closeOutput(event.Step.ID)
	}
	written := j.append(entry)
	if event.Kind == run.Started {
		j.sync(written)
	}
}

// Outdate notes that a finished step has to run again, so that the run is not over.
func (j *Journal) Outdate(id string) { j.append(line{Event: outdated, Step: id}) }

func (j *Journal) append(event line) (written int64) {
	j.mutex.Lock()
	j.run.apply(event)
	j.add(event)
	err := j.write()
	written = j.written
	j.mutex.Unlock()
	j.warnOnce(err)
	return written
}

func (j *Journal) sync(upTo int64) {
	j.syncing.Lock()
	defer j.syncing.Unlock()
	if j.synced >= upTo {
		return
	}
	j.mutex.Lock()
	j.synced = j.written
	j.mutex.Unlock()
	j.warnOnce(j.file.Sync())
}

func (j *Journal) warnOnce(err error) {
	j.mutex.Lock()
	first := err != nil && !j.warned
	j.warned = j.warned || first
	j.mutex.Unlock()
	if first {
		j.folder.Warn(fmt.Sprintf("cannot write the journal: %v\nthe deploy goes on, but its log may have gaps and --resume may repeat finished steps", err))
	}
}

func (j *Journal) outputOf(id string) *output {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if j.outputs[id] == nil {
		j.outputs[id] = createOutput(outputPath(j.dir, j.run.positions[id]))
	}
	return j.outputs[id]
}

// closeOutput returns the name and size of the step's file, or nothing if it printed nothing.
func (j *Journal) closeOutput(id string) (name string, size int64) {
	j.mutex.Lock()
	printed := j.outputs[id]
	delete(j.outputs, id)
	j.mutex.Unlock()
	if printed == nil {
		return "", 0
	}
	j.warnOnce(printed.close())
	return filepath.Base(outputPath(j.dir, j.run.positions[id])), printed.size
}

// Close ends the run, and writes its outcomes into the history.
func (j *Journal) Close() {
	j.sync(j.append(line{Event: finished, Time: time.Now(), Status: j.run.Status()}))
	if err := j.folder.saveOutcomes(j.run); err != nil {
		j.folder.Warn(err.Error())
	}
	j.file.Close()
	j.alive.Close()
}
