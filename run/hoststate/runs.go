package hoststate

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"nopy/connection"
	"nopy/run"
)

// KeptRuns is how many runs a host remembers, besides the one that last deployed each cube.
const KeptRuns = 100

// Unreadable is the result of a run whose file is damaged, or from a newer nopy.
const Unreadable run.Status = "unreadable"

// Run is what one run did to one host.
type Run struct {
	File
	// ID is the run's $NOPY_RUN, which its resumes share. Within is that of the run whose step has started it, if any.
	ID     string `json:"id"`
	Within string `json:"within,omitempty"`
	// Journal is its id in the folder from which it was started.
	Journal string `json:"journal,omitempty"`
	// Time is when it reached the host, and Ended when it was done with it, by the clock of the user's machine.
	Time    time.Time  `json:"time"`
	Ended   time.Time  `json:"ended,omitzero"`
	User    string     `json:"user"`
	Commit  string     `json:"commit,omitempty"`
	Dirty   bool       `json:"dirty,omitempty"`
	Profile string     `json:"profile,omitempty"`
	Named   []string   `json:"named"`
	Removal bool       `json:"removal,omitempty"`
	Result  run.Status `json:"result"`
	// Cubes says how each cube that it started has ended. Until its end is written, it lists all that it may start.
	Cubes map[string]run.Status `json:"cubes"`

	// number orders the runs of a host, whatever their clocks say, and key tells them apart.
	number, key string
}

// PutRun writes a run's file, or replaces it. One that has not ended counts as running for as long as its login lasts.
func PutRun(key string, recorded Run, login connection.Login) Call {
	recorded.Version = formatVersion
	suffix := "''"
	if recorded.Ended.IsZero() {
		suffix = fmt.Sprintf(".%d.%d", login.Shell, login.Parent)
	}
	return Call(fmt.Sprintf("put_run %s %s %s", Digest(key), suffix, quoteJSON(recorded)))
}

func isResult(status run.Status) bool {
	return status.Done() || status == run.Failed || status == run.Interrupted || status == run.CutShort
}

func parseRun(file, text string) Run {
	var recorded Run
	err := decode(file, text, &recorded, &recorded.File)
	if err == nil && (!isResult(recorded.Result) || recorded.ID == "" || recorded.Time.IsZero() || recorded.Cubes == nil) {
		err = damaged(file)
	}
	if err != nil {
		recorded = Run{Result: Unreadable}
	}
	parts := strings.Split(path.Base(file)+".", ".")
	recorded.Path, recorded.Err, recorded.number, recorded.key = file, err, parts[1], parts[2]
	return recorded
}

// ordered puts the latest run first. Of a run with two files, as after a write that failed, it keeps the one that tells more.
func ordered(runs []Run, running map[string]bool) []Run {
	for i := range runs {
		if runs[i].Result == run.CutShort && running[runs[i].Path] {
			runs[i].Result = run.Running
		}
	}
	slices.SortStableFunc(runs, func(a, b Run) int {
		return cmp.Or(strings.Compare(b.number, a.number), b.Time.Compare(a.Time), b.Ended.Compare(a.Ended))
	})
	seen := map[string]bool{}
	return slices.DeleteFunc(runs, func(r Run) bool {
		again := seen[r.key]
		seen[r.key] = true
		return again
	})
}

// ResultOf returns how the run ended for one of its cubes.
func (r Run) ResultOf(cube string) run.Status {
	if r.Result == run.Running {
		return run.Running
	}
	return r.Cubes[cube]
}

// LastRunOfEachCube returns the run that last deployed, or removed, each cube.
func (l *Listing) LastRunOfEachCube() map[string]Run {
	last := map[string]Run{}
	for _, recorded := range slices.Backward(l.Runs) {
		for cube := range recorded.Cubes {
			last[cube] = recorded
		}
	}
	return last
}

// Since returns the other runs that have come after one that began at that time, the latest first.
// The host's own order decides where that run has reached the host, and otherwise the users' clocks.
func (l *Listing) Since(id string, began time.Time) []Run {
	later := l.Runs
	if earlier := slices.IndexFunc(later, func(r Run) bool { return r.Err == nil && cmp.Or(r.Ended, r.Time).Before(began) }); earlier >= 0 {
		later = later[:earlier]
	}
	for position, recorded := range l.Runs {
		if recorded.ID == id && !recorded.Time.Before(began) {
			later = l.Runs[:position]
		}
	}
	return slices.DeleteFunc(slices.Clone(later), func(r Run) bool { return r.ID == id || r.Within == id })
}

// Outdated returns the files of the runs that the host need not remember.
func (l *Listing) Outdated() (paths []string) {
	counts, covered := map[string]int{}, map[[2]string]bool{}
	for position, recorded := range l.Runs {
		counts[recorded.Host]++
		needed := counts[recorded.Host] <= KeptRuns && (recorded.Err == nil || position < KeptRuns)
		for cube := range recorded.Cubes {
			needed = needed || !covered[[2]string{recorded.Host, cube}]
			covered[[2]string{recorded.Host, cube}] = true
		}
		if !needed {
			paths = append(paths, recorded.Path)
		}
	}
	return paths
}
