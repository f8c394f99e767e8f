package hostrecord

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"nopy/model/plan"
	"nopy/run"
	"nopy/run/hoststate"
)

// turnRecord follows one turn. Its host's mutex guards it.
type turnRecord struct {
	*plan.Turn
	host *hostRecord
	// via is the step by whose login the host is reached.
	via *plan.Step
	// remaining counts its steps that are not done, and remainingHandlers those of its cube's onFailure hooks.
	remaining, remainingHandlers int
	// reachesOthers tells that it has steps on other hosts.
	reachesOthers bool
	// begun is true once this run has come to it. isOpen is also true for one that an earlier run has left.
	begun, isOpen bool
}

// listTurns leaves out the turns that cannot be left half done by themselves, and those that this run cannot see to their end.
func (r *Recorder) listTurns(resolved *plan.Plan) {
	sizes, partial := map[*plan.Turn]int{}, map[*plan.Turn]bool{}
	for _, step := range slices.Concat(resolved.Steps, resolved.Idle) {
		for turn := range step.Turns() {
			sizes[turn]++
			partial[turn] = partial[turn] || step.LeftOut
		}
	}
	for _, step := range resolved.Steps {
		for turn := range step.Turns() {
			record := r.hosts[turn.Host]
			if record == nil || turn.Host.IsMany() || partial[turn] || turn.Aside || turn.Visit && sizes[turn] == 1 {
				continue
			}
			if r.turns[turn] == nil {
				r.turns[turn] = &turnRecord{Turn: turn, host: record, via: record.via}
				r.inOrder = append(r.inOrder, r.turns[turn])
				record.turns = append(record.turns, r.turns[turn])
			}
			r.turns[turn].add(step, r.hostOf(step) == record)
		}
	}
}

func (t *turnRecord) add(step *plan.Step, onOwnHost bool) {
	if onOwnHost && !isInTurn(t.via, t.Turn) {
		t.via = step
	}
	t.reachesOthers = t.reachesOthers || !onOwnHost
	if step.OnFailure == nil {
		t.remaining++
	} else if t.isHandler(step) {
		t.remainingHandlers++
	}
}

func isInTurn(step *plan.Step, turn *plan.Turn) bool {
	return slices.Contains(slices.Collect(step.Turns()), turn)
}

// isHandler reports whether the step is one of the onFailure hooks of the turn's own cube.
func (t *turnRecord) isHandler(step *plan.Step) bool {
	return len(step.OnFailure) > 0 && step.OnFailure[0].Cube == t.Cube
}

// noteEnd reports whether the step has closed the turn.
func (t *turnRecord) noteEnd(step *plan.Step, outcome run.Outcome) (closed bool) {
	t.isOpen = t.isOpen || t.begun && !outcome.Untouched
	switch {
	case !outcome.Status.Done():
	case step.OnFailure == nil:
		t.remaining--
		closed = t.remaining == 0
	case t.isHandler(step):
		t.remainingHandlers--
		closed = t.remainingHandlers == 0
	}
	t.isOpen = t.isOpen && !closed
	return closed
}

// FindOpenTurns returns the turns that earlier runs have left open. It asks the hosts of each stage that has an order to choose.
func (r *Recorder) FindOpenTurns(ctx context.Context, hostsAtOnce int) map[*plan.Turn]bool {
	if r.settings.Off {
		return nil
	}
	sizes := map[*plan.Stage]int{}
	for turn := range r.turns {
		sizes[turn.Stage]++
	}
	var readers errgroup.Group
	readers.SetLimit(hostsAtOnce)
	for _, record := range r.hosts {
		wanted := slices.DeleteFunc(slices.Clone(record.turns), func(turn *turnRecord) bool { return sizes[turn.Stage] == 1 })
		readers.Go(func() error {
			record.findOpen(ctx, wanted)
			return nil
		})
	}
	_ = readers.Wait() // each has warned by itself
	open := map[*plan.Turn]bool{}
	for _, turn := range r.inOrder {
		open[turn.Turn] = turn.isOpen
	}
	return open
}

// findOpen asks once, over the login of the turn that most needs an answer.
func (h *hostRecord) findOpen(ctx context.Context, wanted []*turnRecord) {
	if len(wanted) == 0 {
		return
	}
	chosen := wanted[max(0, slices.IndexFunc(wanted, func(turn *turnRecord) bool { return turn.reachesOthers }))]
	listing, err := h.readTurns(ctx, chosen.via)
	if err != nil {
		if chosen.reachesOthers && ctx.Err() == nil { // elsewhere the order matters little, and the host's step reports the trouble
			h.settings.Warn(fmt.Sprintf("cannot tell whether %s has an open turn: %v", h.host.Spec, err))
		}
		return
	}
	h.warnOfDamage(listing.Problem())
	for _, turn := range wanted {
		turn.isOpen = slices.ContainsFunc(listing.Turns, func(found hoststate.Turn) bool { return found.Is(turn.Cube.ID, h.settings.Lock) })
	}
}

func (h *hostRecord) readTurns(ctx context.Context, via *plan.Step) (*hoststate.Listing, error) {
	c, err := h.settings.Reach(ctx, via)
	if err != nil {
		return nil, err
	}
	listing := h.settings.ListedTurns[c]
	if listing == nil {
		listing, err = h.settings.Store.Do(ctx, c, hoststate.ShowTurns)
	}
	if err != nil {
		return nil, err
	}
	return listing.Of(h.host.Name, h.settings.Known), nil
}
