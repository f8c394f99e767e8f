package store_test

import (
	"errors"
	"os"
	"sync"
	"testing"

	"nopy/store"
)

func TestRunsAtTheSameTimeKeepEachOthersOutcomes(t *testing.T) {
	const runs = 8
	history := store.History{Dir: t.TempDir(), Warn: func(message string) { t.Error(message) }}
	var writers sync.WaitGroup
	for range runs {
		writers.Go(func() {
			outcomes := []store.Outcome{{Status: store.Pending}}
			id, err := history.Add(&store.Session{}, outcomes, runs)
			if err != nil {
				t.Error(err)
			}
			ledger := history.Ledger(id, outcomes)
			ledger.Set(0, store.Outcome{Cube: id, Status: "changed"})
			if err := ledger.Save(); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	entries := history.Entries()
	for _, entry := range entries {
		if len(entries) != runs || entry.Outcomes[0].Cube != entry.ID {
			t.Errorf("of %d entries, %s has the outcomes %v", len(entries), entry.ID, entry.Outcomes)
		}
	}
	if len(entries) == 0 {
		t.Error("nothing was recorded")
	}
}

// A run saves once more at its end, which has to make up for a write that failed.
func TestSaveAfterAFailedSave(t *testing.T) {
	history := store.History{Dir: t.TempDir()}
	outcomes := []store.Outcome{{Status: store.Pending}}
	id, err := history.Add(&store.Session{}, outcomes, 1)
	if err != nil || os.Rename(history.Dir, history.Dir+"-away") != nil {
		t.Fatal("cannot prepare the history: ", err)
	}
	ledger := history.Ledger(id, outcomes)
	ledger.Set(0, store.Outcome{Status: "changed"})
	if ledger.Save() == nil || os.Rename(history.Dir+"-away", history.Dir) != nil {
		t.Fatal("saving to a missing folder succeeded")
	}
	if err := ledger.Save(); err != nil || history.Entries()[0].Outcomes[0].Status != "changed" {
		t.Errorf("Save returned %v, and left %v", err, history.Entries()[0].Outcomes)
	}
}

func TestRunsOnDifferentHostsKeepEachOthersOutcomes(t *testing.T) {
	history := store.History{Dir: t.TempDir()}
	outcomes := []store.Outcome{{Host: "a", Cube: "c", Status: "changed"}, {Host: "b", Cube: "c", Status: "changed"}}
	id, err := history.Add(&store.Session{}, outcomes, 10)
	if err != nil {
		t.Fatal(err)
	}
	slow, quick := history.Ledger(id, outcomes), history.Ledger(id, outcomes)
	quick.Set(1, store.Outcome{Host: "b", Cube: "c", Status: "failed"})
	slow.Set(0, store.Outcome{Host: "a", Cube: "c", Status: "unchanged"})
	if err := errors.Join(quick.Save(), slow.Save()); err != nil {
		t.Fatal(err)
	}
	if got := history.Entries()[0].Outcomes; got[0].Status != "unchanged" || got[1].Status != "failed" {
		t.Errorf("outcomes are %v", got)
	}
}
