package pyinfra

import (
	"context"
	"io"
	"path/filepath"
	"syscall"

	"nopy/connection"
	"nopy/internal/pipe"
	"nopy/model/plan"
)

// Members returns the connections that a step on an inventory will use, by pyinfra's names. It logs in nowhere.
// An inventory that cannot be read yet has none, since an earlier step may be what makes it.
func (e *Executor) Members(ctx context.Context, step *plan.Step) (map[string]*connection.Connection, error) {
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
	job["onlyList"], job["open"], job["expects"] = true, []string{}, false
	job["noteReading"] = false
	p.answer(job)
	members := map[string]*connection.Connection{}
	for said := range p.messages {
		switch {
		case said.Result != nil:
			return members, nil
		case said.Printed != "":
		case said.Verb == "member":
			members[said.Host] = e.Pool.SSH(step.Host, said.Target)
			p.answer(reply{ID: said.ID})
		default:
			p.answer(reply{ID: said.ID, Error: "nothing is asked before the run"})
		}
	}
	return members, nil
}
