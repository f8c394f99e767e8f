package store

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nopy/model/plan"
	"nopy/run/fingerprint"
)

// unrecordedMark is the file that says that the latest run has no journal.
func (f Folder) unrecordedMark() string { return filepath.Join(f.Dir, StateName, "unrecorded") }

// unrecordedAfter is the file that lists what was deployed without a journal between this run and the next: a digest for each cube and host.
func (f Folder) unrecordedAfter(id string) string {
	return filepath.Join(f.runsDir(), id, "unrecorded")
}

func digestOfDeploy(cube, host string) string { return fingerprint.Short(cube+" "+host, 8) }

// BeginUnrecorded notes that a run starts without a journal, so that --resume neither takes an older one for it nor misses what it deploys.
func (f Folder) BeginUnrecorded(deploys []*plan.Step) error {
	ids := f.runIDs()
	if _, err := os.Lstat(f.historyPath()); f.Nested || err != nil && len(ids) == 0 {
		return nil
	}
	if err := MakeState(f.Dir, runsName); err != nil {
		return err
	}
	if err := os.WriteFile(f.unrecordedMark(), nil, 0o600); err != nil || len(ids) == 0 {
		return err
	}
	return f.locked("note the run in "+f.Dir, func() error {
		digests := f.unrecordedSince(ids[0])
		for _, step := range deploys {
			digests[digestOfDeploy(step.Cube.ID, step.Host.Spec)] = true
		}
		return writePrivate(f.unrecordedAfter(ids[0]), []byte(strings.Join(slices.Sorted(maps.Keys(digests)), "\n")))
	})
}

// unrecordedSince returns the digests of what runs without a journal have deployed since the run with the id began.
func (f Folder) unrecordedSince(id string) map[string]bool {
	digests := map[string]bool{}
	for _, later := range f.runIDs() {
		if numberOf(later) < numberOf(id) {
			break
		}
		text, _ := os.ReadFile(f.unrecordedAfter(later)) // most runs have none
		for _, digest := range strings.Fields(string(text)) {
			digests[digest] = true
		}
	}
	return digests
}

// addUnrecordedSince notes which of a run's cubes were deployed to its hosts by later runs without a journal.
func (f Folder) addUnrecordedSince(stopped *Run, deploys *Deploys) {
	digests := f.unrecordedSince(stopped.ID)
	for _, step := range stopped.Steps {
		if digests[digestOfDeploy(step.Cube, step.Host)] {
			deploys.Add("a run with the history off", step.Cube, step.Host)
		}
	}
}
