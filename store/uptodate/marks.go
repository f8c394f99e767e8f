package uptodate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"nopy/model/plan"
	"nopy/model/vars"
	"nopy/run/hoststate"
	"nopy/run/shell"
	"nopy/run/task"
	"nopy/store"
)

// Marks remember which tasks with unless have begun and not succeeded: beside the task file for a local one, and else on its host.
type Marks struct {
	Shell *shell.Runner
	Store hoststate.Store
	// Known returns the names of the project's hosts.
	Known func() hoststate.Names
}

// marksFolder is apart from the records, which a user may delete at no other cost than a rerun.
const marksFolder = "begun"

// removalTime bounds the removal of a mark from a host, which goes on after a signal.
const removalTime = 15 * time.Second

var usesArguments = regexp.MustCompile(`\$\{?[1-9@*]`)

// markNames returns the digests that a step is marked under: of its id, and of that id less the parameters
// which its unless does not name. The second still counts when such a parameter has been mended.
func markNames(step *plan.Step) []string {
	unless, named := step.Cube.Task.Unless, vars.Values{}
	for _, variable := range step.Variables {
		isNamed := plan.HasWord(unless, variable.Key) || variable.Key == plan.ArgumentsKey && usesArguments.MatchString(unless)
		switch {
		case !isNamed || variable.Origin() != vars.FromParam:
		case variable.Secret:
			named[variable.Key] = vars.Unknown
		default:
			named[variable.Key] = variable.Input
		}
	}
	return slices.Compact([]string{hoststate.Digest(plan.NameOf(step.Host, step.ID)), hoststate.Digest(plan.Stem(step.Cube.ID, named))})
}

// Of returns a step's mark, for one run of the step.
func (m Marks) Of(step *plan.Step) task.Mark {
	if step.Cube.IsLocalTask() {
		local := localMark{step: step}
		for _, name := range markNames(step) {
			local.paths = append(local.paths, filepath.Join(step.Cube.Dir, store.StateName, marksFolder, name))
		}
		return local
	}
	var show, put, drop []hoststate.Call
	for _, name := range markNames(step) {
		begun := hoststate.Begun{Step: name, Host: hoststate.Digest(step.Host.Name)}
		show = append(show, hoststate.ShowBegun(name))
		put = append(put, hoststate.PutBegun(begun))
		drop = append(drop, hoststate.DropBegun(begun))
	}
	return hostMark{m, step, task.MarkQueries{
		Find: m.query(step, show...), Leave: m.query(step, slices.Concat(put, show)...), Remove: m.query(step, drop...),
	}}
}

func (m Marks) query(step *plan.Step, calls ...hoststate.Call) *shell.Query {
	query := m.Store.Query(calls...)
	query.Explain = func(err error) error {
		return fmt.Errorf("cannot keep track of the task in %s on %s: %w\nmend that folder, or name another as hostStateDir", m.Store, step.Host.Spec, err)
	}
	return query
}

type localMark struct {
	step  *plan.Step
	paths []string
}

func (m localMark) Queries() task.MarkQueries { return task.MarkQueries{} }

func (m localMark) Find(context.Context) (found []string, _ error) {
	for _, path := range m.paths {
		if _, err := os.Lstat(path); err == nil {
			found = append(found, path)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("cannot tell whether its last run succeeded: %w\nmake that folder readable", err)
		}
	}
	return found, nil
}

func (m localMark) Leave(context.Context) error {
	for _, path := range m.paths {
		if err := cmp.Or(store.MakeState(m.step.Cube.Dir, marksFolder), os.WriteFile(path, []byte(m.step.ID+"\n"), 0o600)); err != nil {
			return fmt.Errorf("cannot note that it begins: %w\nmake that folder writable", err)
		}
	}
	return nil
}

func (m localMark) Remove(context.Context) (err error) {
	for _, path := range m.paths {
		err = errors.Join(err, os.RemoveAll(path)) // the script may have removed it
	}
	return err
}

type hostMark struct {
	Marks
	step    *plan.Step
	queries task.MarkQueries
}

func (m hostMark) Queries() task.MarkQueries { return m.queries }

func (m hostMark) Find(ctx context.Context) (paths []string, err error) {
	return m.shownBy(ctx, m.queries.Find)
}

func (m hostMark) Leave(ctx context.Context) error {
	_, err := m.shownBy(ctx, m.queries.Leave)
	return err
}

// Remove also takes the marks that were left under another name of the host.
func (m hostMark) Remove(ctx context.Context) error {
	paths, err := m.shownBy(ctx, m.queries.Leave)
	if err != nil || len(paths) == len(markNames(m.step)) && m.queries.Remove.Succeeded() {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), removalTime)
	defer cancel()
	_, err = m.shownBy(ctx, m.query(m.step, hoststate.Drop(paths...)))
	return err
}

// shownBy returns the paths of the marks that a query shows.
func (m hostMark) shownBy(ctx context.Context, query *shell.Query) (paths []string, err error) {
	texts, err := m.Shell.Ask(ctx, m.step, query)
	if err != nil {
		return nil, err
	}
	for _, mark := range hoststate.ParseListing(texts[0]).Of(m.step.Host.Name, m.Known()).Begun {
		paths = append(paths, mark.Path)
	}
	return paths, nil
}

// Scripts returns what keeps a step's mark on the hosts that only pyinfra reaches.
func (m Marks) Scripts(step *plan.Step) hoststate.BegunScripts {
	return m.Store.BegunScripts(markNames(step))
}
