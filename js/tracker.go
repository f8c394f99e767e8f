package js

import (
	"slices"
	"sync"

	"nopy/model/vars"
)

// tracker notes what the functions of one phase do. Outside a phase it is nil, and notes nothing.
type tracker struct {
	// outputs holds the real value of each reference that has one.
	outputs vars.Values

	mutex sync.Mutex // a call that ran away may still be going
	hooks []Hook
}

func (t *tracker) beginHook() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.hooks = append(t.hooks, Hook{})
}

func (t *tracker) note(change func(*Hook)) {
	if t == nil {
		return
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	change(&t.hooks[len(t.hooks)-1])
}

func (t *tracker) noteSpec(spec vars.Spec) {
	t.note(func(hook *Hook) { hook.Specs = append(hook.Specs, spec) })
}

func (t *tracker) noteRead(key string) {
	t.note(func(hook *Hook) {
		if !slices.Contains(hook.Read, key) {
			hook.Read = append(hook.Read, key)
		}
	})
}

// useOutput notes a reference, and returns its real value if that is known.
func (t *tracker) useOutput(reference vars.Value) (known vars.Value) {
	t.note(func(hook *Hook) { hook.Outputs = append(hook.Outputs, reference) })
	return t.outputs[string(reference)]
}

func (t *tracker) result() []Hook {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return slices.Clone(t.hooks)
}
