package uptodate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"nopy/internal/patience"
	"nopy/model/plan"
	"nopy/run/hoststate"
	"nopy/run/shell"
	"nopy/store"
)

// Marks remember which tasks with unless have begun and not succeeded: beside the task file for a local one, and else on its host.
type Marks struct {
	Shell *shell.Runner
	Store hoststate.Store
	// Known returns the names of the project's hosts.
	Known func() hoststate.Names
}

// marksFolder stands apart from the records, which may be deleted at the cost of a run.
const marksFolder = "begun"

// removalTime bounds the removal of a mark from a host, which goes on after a signal.
const removalTime = 15 * time.Second

func markOf(step *plan.Step) hoststate.Begun {
	return hoststate.Begun{Step: hoststate.Digest(plan.NameOf(step.Host, step.ID)), Host: hoststate.Digest(step.Host.Name)}
}

func localMarkPath(step *plan.Step) string {
	return filepath.Join(step.Cube.Dir, store.StateName, marksFolder, markOf(step).Step)
}

// Find returns the paths of a step's marks.
func (m Marks) Find(ctx context.Context, step *plan.Step) (paths []string, err error) {
	if !step.Cube.IsLocalTask() {
		return m.onHost(ctx, step, hoststate.ShowBegun(markOf(step).Step))
	}
	_, err = os.Lstat(localMarkPath(step))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("cannot tell whether its last run succeeded: %w\nmake that folder readable", err)
	}
	return []string{localMarkPath(step)}, nil
}

// Leave leaves a mark, and returns what removes all of the step's.
func (m Marks) Leave(ctx context.Context, step *plan.Step) (remove func(context.Context) error, err error) {
	if step.Cube.IsLocalTask() {
		return leaveLocalMark(step)
	}
	mark := markOf(step)
	paths, err := m.onHost(ctx, step, hoststate.PutBegun(mark), hoststate.ShowBegun(mark.Step))
	return func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), removalTime)
		defer cancel()
		_, err := m.onHost(ctx, step, hoststate.Drop(paths...))
		return err
	}, err
}

func leaveLocalMark(step *plan.Step) (remove func(context.Context) error, err error) {
	path := localMarkPath(step)
	if err := cmp.Or(store.MakeState(step.Cube.Dir, marksFolder), os.WriteFile(path, []byte(step.ID+"\n"), 0o600)); err != nil {
		return nil, fmt.Errorf("cannot note that it begins: %w\nmake that folder writable", err)
	}
	return func(context.Context) error { return os.RemoveAll(path) }, nil // the script may have removed it
}

// onHost returns the paths of the marks that the calls show.
func (m Marks) onHost(ctx context.Context, step *plan.Step, calls ...hoststate.Call) (paths []string, err error) {
	c, err := m.Shell.ConnectionOf(step)
	if err != nil {
		return nil, err
	}
	ctx, cancel := patience.WithLimit(ctx, m.Shell.Timeout)
	defer cancel()
	listing, err := m.Store.Do(ctx, c, calls...)
	if err != nil {
		return nil, fmt.Errorf("cannot keep track of the task in %s on %s: %w\nmend that folder, or name another as hostStateDir", m.Store, step.Host.Spec, err)
	}
	for _, mark := range listing.Of(step.Host.Name, m.Known()).Begun {
		paths = append(paths, mark.Path)
	}
	return paths, nil
}

// Scripts returns what keeps a step's mark on the hosts that only pyinfra reaches.
func (m Marks) Scripts(step *plan.Step) hoststate.BegunScripts {
	return m.Store.BegunScripts(markOf(step).Step)
}
