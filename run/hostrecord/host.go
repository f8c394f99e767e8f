package hostrecord

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"nopy/connection"
	"nopy/internal/pausable"
	"nopy/model/host"
	"nopy/model/plan"
	"nopy/run"
	"nopy/run/hoststate"
)

// hostRecord is the record of one of the plan's hosts. It goes to each account and machine that the host's steps log in to.
type hostRecord struct {
	recorder *Recorder
	settings *Settings
	host     host.Host
	// via is the host's first step, and key tells the record from that of any other run or host.
	via *plan.Step
	key string
	// steps are those that count for the host, and turns its own.
	steps []*plan.Step
	turns []*turnRecord

	mutex    sync.Mutex
	began    time.Time
	outcomes map[*plan.Step]run.Outcome
	// remaining counts the steps that are not done, less those of onFailure hooks.
	remaining int
	// logins holds the login by which each connection was told that the run is going on.
	logins map[*connection.Connection]connection.Login
	// opening holds the turns that have begun and are not written yet, and closed the cubes whose turns are over.
	opening []*turnRecord
	closed  map[string]bool
	// needsEnd is true from a step's start until the end is written, and needsLeave while the host's logins are kept for that.
	needsEnd, needsLeave bool
	unreachable          bool
	// warnedOfFailure and warnedOfDamage keep each warning to one for the host.
	warnedOfFailure, warnedOfDamage bool
}

func newHostRecord(recorder *Recorder, via *plan.Step) *hostRecord {
	return &hostRecord{
		recorder: recorder, settings: &recorder.settings, host: via.Host, via: via, key: rand.Text(),
		outcomes: map[*plan.Step]run.Outcome{}, logins: map[*connection.Connection]connection.Login{}, closed: map[string]bool{},
	}
}

// turnsOf returns those of the host's turns that a step is part of.
func (h *hostRecord) turnsOf(step *plan.Step) (own []*turnRecord) {
	for turn := range step.Turns() {
		if followed := h.recorder.turns[turn]; followed != nil && followed.host == h {
			own = append(own, followed)
		}
	}
	return own
}

// beforeStep has the run and the step's turns recorded before the step changes anything.
// If the step itself logs in to the host, onConnect writes them at no extra round trip.
func (h *hostRecord) beforeStep(ctx context.Context, step *plan.Step, beginsTurns bool) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.began = cmp.Or(h.began, time.Now().UTC())
	h.needsEnd = true
	for _, turn := range h.turnsOf(step) {
		if beginsTurns && !turn.begun {
			turn.begun = true
			h.opening = append(h.opening, turn)
			delete(h.closed, turn.Cube.ID)
		}
	}
	isOwn := h.recorder.hostOf(step) == h
	switch {
	case h.settings.Off || h.unreachable || step.Cube.OnlyGathers():
	case h.host.Name == host.Local && (len(h.logins) == 0 || h.opening != nil): // pyinfra needs no connection to get here
		h.begin(ctx, h.via)
	case !isOwn && h.opening != nil:
		h.begin(ctx, h.opening[0].via)
	}
}

// begin writes the start of the record, and waits for the host's answer.
func (h *hostRecord) begin(ctx context.Context, via *plan.Step) {
	c, err := h.settings.Reach(ctx, via)
	if err == nil {
		err = c.Connect(ctx)
	}
	if err == nil {
		_, err = h.settings.Store.Do(ctx, c, h.pendingCalls(c)...)
	}
	h.opening = nil
	if ctx.Err() == nil {
		h.warnOfFailure(err)
	}
}

// onConnect is called whenever one of the host's steps is about to use a connection.
func (h *hostRecord) onConnect(c *connection.Connection) {
	if h.settings.Off {
		return
	}
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if calls := h.pendingCalls(c); calls != nil {
		h.settings.Store.Post(c, calls...) // if this fails, so will the writing of the end, which says so
	}
}

// pendingCalls returns what has yet to be written over a connection, and counts it as written.
func (h *hostRecord) pendingCalls(c *connection.Connection) (calls []hoststate.Call) {
	if login := c.Login(); h.logins[c] != login {
		h.logins[c] = login
		calls = append(calls, hoststate.PutRun(h.keyOn(c), h.unfinishedRun(c), login))
	}
	for _, turn := range h.opening {
		calls = append(calls, hoststate.OpenTurn(h.turnOf(turn.Cube.ID)))
	}
	h.opening = nil
	return calls
}

func (h *hostRecord) turnOf(cube string) hoststate.Turn {
	return hoststate.Turn{File: hoststate.File{Host: hoststate.Digest(h.host.Name)}, Cube: cube, Lock: h.settings.Lock, Time: time.Now().UTC(), User: h.settings.Run.User}
}

func (h *hostRecord) afterStep(ctx context.Context, step *plan.Step, outcome run.Outcome) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.outcomes[step] = outcome
	if h.recorder.hostOf(step) == h {
		h.unreachable = outcome.HostIsGone() && !h.host.IsMany()
	}
	closesTurn := false
	for _, turn := range h.turnsOf(step) {
		if turn.noteEnd(step, outcome) {
			closesTurn = true
			h.closed[turn.Cube.ID] = true
			h.opening = slices.DeleteFunc(h.opening, func(other *turnRecord) bool { return other == turn })
		}
	}
	if step.OnFailure == nil && outcome.Status.Done() {
		h.remaining--
	}
	switch {
	case step.OnFailure == nil && h.remaining == 0:
		h.began = cmp.Or(h.began, time.Now().UTC())
		h.closeTurnsOfDeployedCubes()
		h.end(ctx, false)
	case closesTurn:
		h.write(ctx, false, false)
	}
}

// closeTurnsOfDeployedCubes closes the turn of a cube that an earlier stage left half done, and that this run has deployed outside any stage.
func (h *hostRecord) closeTurnsOfDeployedCubes() {
	for _, step := range h.steps {
		if h.recorder.isComplete && !h.settings.Run.Removal && h.deploys(step) {
			h.closed[step.Cube.ID] = true
		}
	}
}

// leave reports whether the host's logins may be closed now. If not, they are once its end is written.
func (h *hostRecord) leave() bool {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	// A turn may go on elsewhere. And unless a step has failed, the way in which the run ends decides the result.
	h.needsLeave = h.needsEnd && (h.turns != nil || !h.hasFailed())
	if h.needsEnd && !h.needsLeave {
		h.end(context.Background(), false)
	}
	return !h.needsLeave
}

func (h *hostRecord) close(interrupted bool) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.needsEnd {
		h.end(context.Background(), interrupted)
	}
}

func (h *hostRecord) end(ctx context.Context, interrupted bool) {
	h.needsEnd = false
	h.write(ctx, true, interrupted)
	clear(h.logins) // an onFailure step may yet come
	if h.needsLeave {
		h.needsLeave = false
		h.recorder.Executor.Leave(h.host)
	}
}

// write closes the turns that are over, and may write the run's end in the same round trip.
func (h *hostRecord) write(ctx context.Context, withEnd, interrupted bool) {
	if h.settings.Off || h.unreachable {
		return
	}
	ctx, cancel := pausable.WithTimeout(context.WithoutCancel(ctx), writeTimeout, errSlow)
	defer cancel()
	connections := slices.Collect(maps.Keys(h.logins))
	if len(connections) == 0 && h.host.HasShell() && (h.remaining == 0 || !withEnd) { // its steps have had nothing to do there
		c, err := h.settings.Reach(ctx, h.via)
		if err != nil {
			h.warnOfFailure(err)
			return
		}
		connections = append(connections, c)
	}
	failures := make([]error, len(connections))
	damages := make([]error, len(connections))
	var writers sync.WaitGroup
	for i, c := range connections {
		calls := h.closeTurnCalls()
		if withEnd {
			calls = append(calls, hoststate.PutRun(h.keyOn(c), h.finishedRun(c, interrupted), connection.Login{}), hoststate.ShowLatestRuns)
		}
		writers.Go(func() { damages[i], failures[i] = h.writeTo(ctx, c, calls) })
	}
	writers.Wait()
	for i := range connections {
		h.warnOfFailure(failures[i])
		h.warnOfDamage(damages[i])
	}
}

func (h *hostRecord) closeTurnCalls() []hoststate.Call {
	var over []hoststate.Turn
	for _, turn := range h.turns {
		if h.closed[turn.Cube.ID] {
			over = append(over, h.turnOf(turn.Cube.ID))
		}
	}
	return []hoststate.Call{hoststate.CloseTurns(over), hoststate.ShowTurns}
}

// writeTo takes a second round trip only to remove old runs, or a turn that was opened under another name of the host.
func (h *hostRecord) writeTo(ctx context.Context, c *connection.Connection, calls []hoststate.Call) (damage, err error) {
	listing, err := h.settings.Store.Do(ctx, c, calls...)
	if errors.Is(err, connection.ErrLost) { // the link may have broken while it was idle
		listing, err = h.settings.Store.Do(ctx, c, calls...)
	}
	if err != nil {
		return nil, err
	}
	needless := listing.Outdated()
	for _, turn := range listing.Of(h.nameOn(c), h.settings.Known).Turns {
		for cube := range h.closed {
			if turn.Is(cube, h.settings.Lock) {
				needless = append(needless, turn.Path)
			}
		}
	}
	if needless != nil {
		_, err = h.settings.Store.Do(ctx, c, hoststate.Drop(needless...))
	}
	return listing.Problem(), err
}

func (h *hostRecord) warnOfFailure(err error) {
	if err != nil && !h.warnedOfFailure {
		h.warnedOfFailure = true
		h.settings.Warn(fmt.Sprintf("cannot write the record in %s on %s: %s\nthe deploy goes on, but `nopy status` and later runs may not know of it", h.settings.Store, h.host.Spec, run.OneLine(err)))
	}
}

func (h *hostRecord) warnOfDamage(damage error) {
	if damage != nil && !h.warnedOfDamage {
		h.warnedOfDamage = true
		h.settings.Warn(fmt.Sprintf("%s: %v", h.host.Spec, damage))
	}
}
