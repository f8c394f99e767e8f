package store_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"nopy/model/plan"
	"nopy/model/vars"
	"nopy/run"
	"nopy/store"
)

func newFolder(t *testing.T) store.Folder {
	return store.Folder{Dir: t.TempDir(), MaxEntries: 10, MaxRuns: 100, Warn: func(message string) { t.Error(message) }}
}

// begin starts a run with one step on each of the hosts, which has the host's name for an id.
func begin(t *testing.T, folder store.Folder, entry string, hosts ...string) (*store.Run, *store.Journal) {
	started := &store.Run{Entry: entry, Session: &store.Session{Cubes: []store.Record{}, Hosts: hosts, Env: vars.Values{}, Auth: store.Auth{Method: "ssh"}}}
	for _, host := range hosts {
		started.Steps = append(started.Steps, store.StepState{ID: host, Cube: "c", Host: host, Outcome: run.Outcome{Status: run.Pending}})
	}
	journal, err := folder.Begin(started, func(*store.Session) bool { return false })
	if err != nil {
		t.Error(err)
	}
	return started, journal
}

func finish(journal *store.Journal, id string, status run.Status, output ...string) {
	result := run.Result{Step: &plan.Step{ID: id}}
	journal.Record(run.Event{Kind: run.Started, Result: result})
	for _, text := range output {
		journal.Record(run.Event{Kind: run.Printed, Result: result, Text: []byte(text)})
	}
	result.Status = status
	journal.Record(run.Event{Kind: run.Ended, Result: result})
}

func statuses(entry store.Entry) (all string) {
	for _, outcome := range entry.Outcomes {
		all += fmt.Sprintf("%s=%s ", outcome.Host, outcome.Status)
	}
	return all
}

func TestRunsAtTheSameTimeKeepEachOthersEntries(t *testing.T) {
	const runs = 8
	folder := newFolder(t)
	var writers sync.WaitGroup
	for n := range runs {
		writers.Go(func() {
			_, journal := begin(t, folder, "", fmt.Sprint(n))
			finish(journal, fmt.Sprint(n), run.Changed)
			journal.Close()
		})
	}
	writers.Wait()
	seen := map[string]bool{}
	for _, entry := range folder.Entries() {
		seen[statuses(entry)] = true
	}
	for n := range runs {
		if !seen[fmt.Sprint(n, "=changed ")] {
			t.Errorf("run %d is not among %v", n, seen)
		}
	}
}

func TestReplaysOnDifferentHostsKeepEachOthersOutcomes(t *testing.T) {
	folder := newFolder(t)
	first, journal := begin(t, folder, "", "a", "b")
	journal.Close()
	_, slow := begin(t, folder, first.Entry, "a")
	_, quick := begin(t, folder, first.Entry, "b")
	finish(quick, "b", run.Failed)
	quick.Close()
	finish(slow, "a", run.Unchanged)
	slow.Close()
	if entries := folder.Entries(); len(entries) != 1 || statuses(entries[0]) != "a=unchanged b=failed " {
		t.Errorf("the history is %v", entries)
	}
}

// Whatever is done to a journal, it is refused or shows no step as done that was not.
func TestDamagedJournalNeverClaimsTooMuch(t *testing.T) {
	folder := newFolder(t)
	started, journal := begin(t, folder, "", "a", "b", "c")
	finish(journal, "a", run.Changed)
	finish(journal, "b", run.Failed)
	journal.Close()
	path := filepath.Join(folder.Dir, ".nopy", "runs", started.ID, "events.jsonl")
	whole, _ := os.ReadFile(path)
	lines := bytes.SplitAfter(whole, []byte("\n"))
	read := func(text []byte) (*store.Run, error) {
		if err := os.WriteFile(path, text, 0o600); err != nil {
			t.Fatal(err)
		}
		found, err := folder.ToResume("")
		if err != nil && !strings.Contains(err.Error(), path+":") {
			t.Fatalf("the error names no place: %v", err)
		}
		return found, err
	}

	planEnd, endOfA := len(bytes.Join(lines[:5], nil)), len(bytes.Join(lines[:7], nil))
	for length := range whole {
		found, err := read(whole[:length])
		if (err != nil) != (length < planEnd) {
			t.Fatalf("cut at byte %d of %d: %v", length, len(whole), err)
		}
		if err == nil && (found.Step("a").Status.Done() != (length >= endOfA) || found.Step("b").Status.Done() || len(found.Steps) != 3) {
			t.Fatalf("cut at byte %d, it reads as %v", length, found.Steps)
		}
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		changed, at := bytes.Clone(whole), random.IntN(len(whole)-1)
		changed[at] ^= 1 << random.IntN(8)
		if _, err := read(changed); err == nil {
			t.Fatalf("a changed byte at %d went unseen", at)
		}
	}
	for i := range len(lines) - 2 {
		if _, err := read(bytes.Join(append(lines[:i:i], lines[i+1:]...), nil)); err == nil {
			t.Fatalf("the loss of line %d went unseen", i+1)
		}
	}
}

func TestOutputKeepsItsStartAndItsEnd(t *testing.T) {
	folder := newFolder(t)
	started, journal := begin(t, folder, "", "short", "long")
	finish(journal, "short", run.Changed, strings.Repeat("a", 400<<10), "b")
	finish(journal, "long", run.Changed, "first", strings.Repeat(".", 3<<20), "last")
	journal.Close()
	short, _ := os.ReadFile(filepath.Join(folder.Dir, ".nopy", "runs", started.ID, "1.log"))
	long, _ := os.ReadFile(filepath.Join(folder.Dir, ".nopy", "runs", started.ID, "2.log"))
	if string(short) != strings.Repeat("a", 400<<10)+"b" {
		t.Errorf("the short output has %d bytes", len(short))
	}
	if got, want := strings.ReplaceAll(string(long), ".", ""), "first\n[nopy: 2621449 bytes are left out here]\nlast"; got != want || bytes.Count(long, []byte(".")) != 512<<10-9 {
		t.Errorf("the long output has %d bytes: %q", len(long), got)
	}
}

func TestOldRunsArePrunedUnlessAlive(t *testing.T) {
	folder := newFolder(t)
	folder.MaxRuns = 2
	_, alive := begin(t, folder, "", "a")
	defer alive.Close()
	for range 11 {
		_, journal := begin(t, folder, "", "a")
		journal.Close()
	}
	var numbers []string
	kept, _ := os.ReadDir(filepath.Join(folder.Dir, ".nopy", "runs"))
	for _, dir := range kept {
		numbers = append(numbers, strings.Split(dir.Name(), "-")[0])
	}
	if got := strings.Join(numbers, " "); got != "1 11 12" {
		t.Errorf("the runs are %s", got)
	}
}
