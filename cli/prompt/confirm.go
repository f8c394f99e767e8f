package prompt

import (
	"context"
	"fmt"
)

// Confirm shows a plan and asks. The answer starts as no, so an Enter too many runs nothing. A no is ErrCancelled.
func (t *Terminal) Confirm(ctx context.Context, plan, question string) error {
	_, _ = fmt.Fprintln(t.tty, plan) // the question fails on a terminal that cannot be written to
	answer := newToggle(caption{title: question}, false, func(bool) error { return nil })
	if err := t.ask(ctx, "", answer); err != nil || answer.value {
		return err
	}
	return ErrCancelled
}
