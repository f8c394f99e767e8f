package pyinfra

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"nopy/model/plan"
)

// CheckLimits has pyinfra match --limit against each inventory, so that a mistake stops the run before its first step.
// An inventory that cannot be read yet has to match by itself, when its step starts, each pattern that no other has matched.
func (e *Executor) CheckLimits(ctx context.Context, steps []*plan.Step) error {
	var inventories, patterns, matched []string
	allRead := true
	for _, step := range steps {
		if step.Limit == nil || !Runs(step) || slices.Contains(inventories, step.Host.Spec) {
			continue
		}
		inventories = append(inventories, step.Host.Spec)
		patterns = append(patterns, step.Limit...)
		listed, err := e.list(ctx, step, map[string]any{"open": []string{}, "matched": step.Limit}, func(call) {})
		switch {
		case err != nil:
			return err
		case listed == nil || listed.Hosts == nil:
			allRead = false
		case len(listed.Hosts) == 0:
			return fmt.Errorf("%s\nname its groups or hosts, or leave it out with --limit '!%s'", leavesNoHost(step), step.Host.Spec)
		default:
			matched = append(matched, listed.Matched...)
		}
	}
	e.matched = matched
	if i := slices.IndexFunc(patterns, func(pattern string) bool { return !slices.Contains(matched, pattern) }); i >= 0 && allRead {
		return fmt.Errorf("--limit: %s matches no host of this run, and no group or host of %s\nnothing was changed; check its spelling", patterns[i], strings.Join(inventories, " or "))
	}
	return context.Cause(ctx)
}

func leavesNoHost(step *plan.Step) string {
	return fmt.Sprintf("--limit %s leaves no host of %s", strings.Join(step.Limit, ","), step.Host.Spec)
}
