package store

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"nopy/model/host"
	"nopy/run"
)

// Deploys says which run has deployed which cube to which host. The zero value is empty.
type Deploys struct{ runs map[cubeOnHost]string }

type cubeOnHost struct{ cube, host string }

// Subject returns the cube whose work a cube changes. A rollback moves a release, so each overtakes the other.
func Subject(cube string) string {
	if cube == "app:rollback" {
		return "app:release"
	}
	return cube
}

// Add notes a deploy, unless one of that cube to that host is known. by names its run for people.
// The host is spelled as a run spells it, or as an inventory names it.
func (d *Deploys) Add(by, cube, host string) {
	if d.runs == nil {
		d.runs = map[cubeOnHost]string{}
	}
	key := cubeOnHost{Subject(cube), host}
	d.runs[key] = cmp.Or(d.runs[key], by)
}

// OvertakenBy names a run that has deployed the step's cube to its host, or is "".
// A local task is on no host, an onFailure step leaves no version behind, and each run builds an image of its own.
func (d *Deploys) OvertakenBy(step StepState) string {
	target, _ := host.Parse(step.Host) // it was parsed when it was planned
	if step.Local || step.OnFailure || target.BuildsImage() {
		return ""
	}
	by := d.runs[cubeOnHost{Subject(step.Cube), step.Host}]
	for _, member := range step.Hosts {
		by = cmp.Or(by, d.runs[cubeOnHost{Subject(step.Cube), member.Name}])
	}
	return by
}

// addSince adds the steps that the other run began after the stopped run ended.
func (d *Deploys) addSince(stopped, other *Run) {
	// The numbers tell the order, unless the two may have overlapped.
	isLater := numberOf(other.ID) > numberOf(stopped.ID) && !other.Nested
	by := fmt.Sprintf("run %s (%s)", other.ID, other.Session.Name)
	for _, step := range other.Steps {
		idle := step.Began.IsZero() || step.Untouched || step.Reason == run.NotNeeded
		if idle || step.Local || step.OnFailure || !isLater && !step.Began.After(stopped.lastEvent) {
			continue
		}
		d.Add(by, step.Cube, step.Host)
		for _, member := range step.Hosts {
			d.Add(by, step.Cube, member.Name)
		}
	}
}

// AddDeploysSince notes what the other runs of this folder have deployed since one stopped.
func (f Folder) AddDeploysSince(stopped *Run, deploys *Deploys) {
	for _, id := range f.runIDs() {
		if id == stopped.ID || numberOf(id) < numberOf(stopped.ID) && !f.wasWrittenAfter(id, stopped) {
			continue
		}
		// A damaged journal counts as far as it can be read.
		if other, _ := f.readRun(id); other != nil && other.Session != nil && other.Resumes != stopped.ID {
			deploys.addSince(stopped, other)
		}
	}
	f.addUnrecordedSince(stopped, deploys)
}

func (f Folder) wasWrittenAfter(id string, stopped *Run) bool {
	info, err := os.Stat(filepath.Join(f.runsDir(), id, eventsName))
	return err == nil && info.ModTime().After(stopped.lastEvent)
}

func (f Folder) isOvertaken(r *Run, others []*Run) bool {
	var deploys Deploys
	f.addUnrecordedSince(r, &deploys)
	for _, other := range others {
		deploys.addSince(r, other)
	}
	for _, step := range r.Steps {
		if deploys.OvertakenBy(step) != "" {
			return true
		}
	}
	return false
}
