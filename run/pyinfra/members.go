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
	_, err := e.list(ctx, step, map[string]any{"open": []string{}}, func(request call) {
		if request.Verb == "member" {
			members[request.Host] = e.Pool.SSH(step.Host, request.Target)
		}
	})
	return members, err
}

// HostData returns what each host of a step has for its open keys, by pyinfra's names. It is nil if the inventory cannot be read yet.
func (e *Executor) HostData(ctx context.Context, step *plan.Step) (data map[string]vars.Values) {
	_, _ = e.list(ctx, step, map[string]any{"expects": true}, func(request call) { // the step itself reports what is wrong
		if request.Verb != "complete" {
			return
		}
		if data == nil {
			data = map[string]vars.Values{}
		}
		data[request.Host] = dataOf(request)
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
	p.send(job)
	for received := range p.messages {
		switch {
		case received.Result != nil:
			return received.Result, nil
		case received.Printed != "":
		case received.Verb == "member" || received.Verb == "complete":
			note(received.call)
			p.send(reply{ID: received.ID})
		default:
			p.send(reply{ID: received.ID, Error: "nothing is asked before the run"})
		}
	}
	return nil, nil
}
