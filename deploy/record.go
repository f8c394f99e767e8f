package deploy

import (
	"maps"
	"slices"

	"nopy/model/host"
	"nopy/model/plan"
	"nopy/run"
	"nopy/run/fingerprint"
	"nopy/store"
)

// startedRun returns the run as its journal begins.
func (d *Deployment) startedRun(options RunOptions) *store.Run {
	started := &store.Run{Session: d.Session(), Images: d.Images(), RunInfo: d.about(options.User())}
	if !d.isNewDeployment(started.Session) {
		started.Entry = d.Entry
	}
	toRun := map[*plan.Step]bool{}
	for _, step := range d.Remaining.Steps {
		toRun[step] = true
	}
	var replacing map[*plan.Step]bool
	if d.Resumes != nil {
		replacing = d.stepsReplacingFinished()
	}
	for _, step := range d.Whole.Steps {
		state := store.StepState{ID: step.ID, Cube: step.Cube.ID, Host: step.Host.Spec, Distinction: options.Distinctions[step], Outcome: run.Outcome{Status: run.Pending}}
		state.Local = !touchesHost(step)
		state.OnFailure = step.OnFailure != nil
		switch earlier := d.earlierState(step); {
		case toRun[step]:
			state.Digests = d.fingerprints.Planned(step)
		case earlier.ID != "":
			state.Outcome = run.Outcome{Status: earlier.Status, Digests: earlier.Digests, ReadNames: earlier.ReadNames, Hosts: earlier.Hosts}
			state.Outdated = d.deferred[step.ID]
		case replacing[step]:
			state.Status = run.Changed
			state.Outdated = true
		case d.Resumes != nil && !step.WasLeftOut: // the run has gained it, so it waits for the next resume
		default:
			continue // it is no part of this run
		}
		started.Steps = append(started.Steps, state)
	}
	if d.Resumes != nil {
		started.Resumes, started.Session.NoDeps = d.Resumes.ID, d.Resumes.Session.NoDeps
		started.Session.Part = d.Resumes.Session.Part
		// A host that only this resume leaves out is still the run's.
		wasLeftOut := setOf(d.Resumes.Session.LeftOut)
		started.Session.LeftOut = slices.DeleteFunc(started.Session.LeftOut, func(spec string) bool { return !wasLeftOut[spec] })
	}
	return started
}

// notingReads completes the fingerprint of a step that has finished with the files that it has read.
func (d *Deployment) notingReads(next run.Listener) run.Listener {
	return func(event run.Event) {
		if len(event.Read) > 0 && event.Status.Done() {
			digest, names := d.fingerprints.OfRead(event.Step, event.Read)
			d.readNames.Store(digest, names)
			parts := fingerprint.Fingerprint{fingerprint.Read: digest}
			maps.Copy(parts, event.Digests)
			event.Digests = parts
			for _, name := range names {
				event.ReadNames = append(event.ReadNames, d.project.Masker.Text(name))
			}
		}
		next(event)
	}
}

// isNewDeployment reports whether a replay has values or a host that its entry lacks.
func (d *Deployment) isNewDeployment(now *store.Session) bool {
	if d.request.Replay == nil || len(d.request.Overrides) > 0 || d.request.NoDeps != d.request.Replay.NoDeps && d.Resumes == nil {
		return true
	}
	recorded := setOf(d.request.Replay.AllHosts())
	return slices.ContainsFunc(now.AllHosts(), func(spec string) bool { return !recorded[spec] }) || d.widensLimit()
}

// widensLimit reports whether a replay may run a step that the recorded run left out.
func (d *Deployment) widensLimit() bool {
	if recorded := d.request.Replay.Within; len(recorded) > 0 && !maps.EqualFunc(recorded, d.Whole.Within, slices.Equal) {
		return true
	}
	if !d.request.Part.IsWhole() && slices.ContainsFunc(d.Whole.Steps, func(step *plan.Step) bool { return step.WasLeftOut && !step.LeftOut }) {
		return true
	}
	return slices.ContainsFunc(d.request.Replay.LeftOut, func(spec string) bool {
		return d.request.Limit != nil && !slices.ContainsFunc(d.Whole.LeftOut, func(target host.Host) bool { return target.Spec == spec })
	})
}

// addGains returns what brings a replayed entry up to date with the steps and values that the replay has gained.
// It keeps the steps that were dropped, whose values count again if a manifest asks for them once more.
func (d *Deployment) addGains(now *store.Session) func(entry *store.Session) (changed bool) {
	return func(entry *store.Session) bool {
		gained, dropped := map[string]bool{}, map[string]bool{}
		for _, difference := range d.Whole.Differences {
			if difference.Change == plan.Dropped {
				dropped[difference.Step] = true
			} else {
				gained[difference.For.Spec] = true
			}
		}
		if len(gained) == 0 {
			return false
		}
		before := *entry
		entry.SetRecords(func(spec string) []store.Record {
			if !gained[spec] {
				return before.RecordsOf(spec)
			}
			kept := slices.DeleteFunc(before.RecordsOf(spec), func(record store.Record) bool {
				return record.Unlinked() || !dropped[plan.ID(host.Host{Spec: spec}, record.ID)]
			})
			return append(now.RecordsOf(spec), kept...)
		})
		return true
	}
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}
