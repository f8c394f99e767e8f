package store

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"nopy/model/host"
	"nopy/model/plan"
	"nopy/run"
)

const runsName = "runs"

// draftName is the folder of a run whose plan is still being written.
const draftName = "draft"

func (f Folder) runsDir() string { return filepath.Join(f.Dir, StateName, runsName) }

// A run's id starts with its number in the folder, as in "17-k3x9": a clock can be set back.
func numberOf(id string) int {
	digits, _, _ := strings.Cut(id, "-")
	number, _ := strconv.Atoi(digits)
	return number
}

// runIDs lists the runs, the most recent first.
func (f Folder) runIDs() []string {
	folders, _ := os.ReadDir(f.runsDir())
	var ids []string
	for _, folder := range folders {
		if numberOf(folder.Name()) > 0 {
			ids = append(ids, folder.Name())
		}
	}
	slices.SortFunc(ids, func(a, b string) int { return cmp.Compare(numberOf(b), numberOf(a)) })
	return ids
}

func (f Folder) nextRunID() string {
	number := 1
	if ids := f.runIDs(); len(ids) > 0 {
		number += numberOf(ids[0])
	}
	return strconv.Itoa(number) + "-" + randomID(4)
}

func (f Folder) isAlive(id string) bool {
	lock := flock.New(filepath.Join(f.runsDir(), id), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

// removeRuns keeps that many of the latest, and each that is still going on.
func (f Folder) removeRuns(kept int) (err error) {
	for i, id := range f.runIDs() {
		if i >= kept && !f.isAlive(id) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(f.runsDir(), id)))
		}
	}
	_ = os.Remove(f.runsDir()) // it goes only if it is empty
	return err
}

// EntryOf returns the id of a run's entry. Any other id, and that of a run without an entry, is returned as it is.
func (f Folder) EntryOf(id string) string {
	if !slices.Contains(f.runIDs(), id) {
		return id
	}
	if head, err := f.readHead(id); err == nil {
		return cmp.Or(head.Entry, id)
	}
	return id
}

// ToResume returns the run with the id, the latest run of the entry with the id, or for "" the most recent run.
// If that run has been resumed before, it returns the last resume.
func (f Folder) ToResume(id string) (*Run, error) {
	if _, err := os.Stat(f.unrecordedMark()); id == "" && err == nil {
		return nil, errors.New("the most recent run in this folder was not recorded, so --resume cannot continue it\nrun its command again, or name an older run with -H ID")
	}
	ids := f.runIDs()
	if !slices.Contains(ids, id) {
		entry, session, err := f.Find(id)
		switch latest := f.latestOwnRun(); {
		case id == "" && latest != nil && (err != nil || latest.isAsRecentAs(entry, session) && !f.wasEntryDeleted(latest)):
			id = latest.ID
		case err != nil:
			return nil, err
		case entry.Run == "":
			return runFromOutcomes(entry, session)
		default:
			id = entry.Run
		}
	}
	for _, later := range slices.Backward(ids[:max(0, slices.Index(ids, id))]) {
		head, err := f.readHead(later)
		if err != nil {
			return nil, err // it may be the continuation
		}
		if head.Resumes == id {
			id = later
		}
	}
	alive := f.isAlive(id)
	found, err := f.readRun(id)
	if err == nil && alive {
		err = fmt.Errorf("run %s is still going on, in process %d\nwait for it to end, or stop that process", id, found.PID)
	}
	return found, err
}

// latestOwnRun returns the head of the most recent run that no task has started, or nil.
func (f Folder) latestOwnRun() *Run {
	for _, id := range f.runIDs() {
		head, err := f.readHead(id)
		if err != nil {
			return &Run{ID: id} // reading it whole says what is wrong
		}
		if !head.Nested {
			return head
		}
	}
	return nil
}

// isAsRecentAs compares the run with the history's first entry. That belongs to another run if this one's was deleted.
func (r *Run) isAsRecentAs(entry Entry, session *Session) bool {
	if entry.Run != "" {
		return numberOf(r.ID) >= numberOf(entry.Run)
	}
	recorded, _ := time.Parse(time.RFC3339, session.Timestamp) // an entry with no time is the older one
	return r.Began.IsZero() || r.Began.After(recorded)
}

// wasEntryDeleted reports whether a run is over and its entry was deleted by hand. --resume then takes the run before it.
func (f Folder) wasEntryDeleted(head *Run) bool {
	text, _ := f.readHistory()
	if head.Entry == "" || positionOf(entriesOf(text), head.Entry) >= 0 {
		return false
	}
	whole, err := f.readRun(head.ID)
	return err == nil && whole.IsOver()
}

// ErrResumed marks a run that another process has resumed since it was read.
var ErrResumed = errors.New("has been resumed meanwhile")

// CheckNotResumed returns ErrResumed if the run with the id has a continuation.
func (f Folder) CheckNotResumed(id string) error {
	for _, later := range f.runIDs() {
		if id == "" || later == id {
			break
		}
		if head, err := f.readHead(later); err == nil && head.Resumes == id {
			return fmt.Errorf("run %s %w, by run %s", id, ErrResumed, later)
		}
	}
	return nil
}

// LatestUnfinished returns the most recent run that is not over, and has been neither resumed nor overtaken, or nil.
func (f Folder) LatestUnfinished() *Run {
	var later []*Run
	for _, id := range f.runIDs() {
		found, err := f.readRun(id)
		if err != nil {
			continue
		}
		isResumed := slices.ContainsFunc(later, func(other *Run) bool { return other.Resumes == id })
		if !isResumed && !found.IsOver() && !f.isOvertaken(found, later) {
			return found
		}
		later = append(later, found)
	}
	return nil
}

// runFromOutcomes makes a run of an entry from before the journal, whose outcomes follow each host's records.
func runFromOutcomes(entry Entry, session *Session) (*Run, error) {
	if entry.Outcomes == nil {
		return nil, fmt.Errorf("run %s has no recorded outcomes, so it cannot be resumed\nrepeat all of it with -H %[1]s", entry.ID)
	}
	older := &Run{ID: entry.ID, Entry: entry.ID, Session: session, Images: map[string]string{}}
	byHost := map[string][]Outcome{}
	for _, outcome := range entry.Outcomes {
		byHost[outcome.Host] = append(byHost[outcome.Host], outcome)
		if outcome.Image != "" {
			older.Images[outcome.Host] = outcome.Image
		}
	}
	for _, spec := range session.AllHosts() {
		records, outcomes := session.RecordsOf(spec), byHost[spec]
		for i, record := range records {
			step := StepState{ID: plan.ID(host.Host{Spec: spec}, record.ID), Cube: record.Key, Host: spec, Outcome: run.Outcome{Status: run.Pending}}
			if len(outcomes) == len(records) && outcomes[i].Cube == record.Key {
				step.Status = outcomes[i].Status
			}
			older.Steps = append(older.Steps, step)
		}
	}
	older.index()
	return older, nil
}
