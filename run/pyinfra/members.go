package pyinfra

import (
	"context"
	"io"
	"maps"
	"path/filepath"
	"syscall"

	"nopy/connection"
	"nopy/internal/pipe"
	"nopy/model/plan"
	"nopy/model/vars"
)

// Members returns the connections that a step on an inventory will use, by pyinfra's names. It logs in nowhere.
// An inventory that cannot be read yet has none, since an earlier step may be what makes it.
func (e *Executor) Members(ctx context.Context, step *plan.Step) (map[string]*connection.Connection, error) {
	members := map[string]*connection.Connection{}
	_, err := e.list(ctx, step, map[string]any{"open": []string{}}, func(asked call) {
		if asked.Verb == "member" {
			members[asked.Host] = e.Pool.SSH(step.Host, asked.Target)
		}
	})
	return members, err
}

// HostData returns what each host of a step has for its open keys, by pyinfra's names. It is nil if the inventory cannot be read yet.
func (e *Executor) HostData(ctx context.Context, step *plan.Step) (data map[string]vars.Values) {
	_, _ = e.list(ctx, step, map[string]any{"expects": true}, func(asked call) { // the step itself reports what is wrong
		if asked.Verb != "complete" {
			return
		}
		if data == nil {
			data = map[string]vars.Values{}
		}
		data[asked.Host] = dataOf(asked)
	})
	return data
}

// list has pyinfra load a step's inventory and go no further. note gets what the worker says of each host. The result may be nil.
func (e *Executor) list(ctx context.Context, step *plan.Step, changes map[string]any, note func(call)) (*result, error) {
	if e.Server == nil { // a resume has no step left for pyinfra
		return nil, nil
	}
	p, err := e.Server.start(ctx)
	if err != nil {
		return nil, err
	}
	defer p.close()
	defer pipe.Relay(p.output, io.Discard)()
	defer context.AfterFunc(ctx, func() { p.signal(syscall.SIGKILL) })()
	job := e.job(AsDeploy(step, filepath.Join(e.Server.scripts, taskScriptName)), "")
	maps.Copy(job, map[string]any{"onlyList": true, "expects": false, "noteReading": false})
	maps.Copy(job, changes)
	p.answer(job)
	for said := range p.messages {
		switch {
		case said.Result != nil:
			return said.Result, nil
		case said.Printed != "":
		case said.Verb == "member" || said.Verb == "complete":
			note(said.call)
			p.answer(reply{ID: said.ID})
		default:
			p.answer(reply{ID: said.ID, Error: "nothing is asked before the run"})
		}
	}
	return nil, nil
}
