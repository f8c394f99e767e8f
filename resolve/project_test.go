package resolve_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"nopy/internal/jsonfile"
	"nopy/js"
	"nopy/model/host"
	"nopy/model/plan"
	"nopy/model/secret"
	"nopy/model/vars"
	"nopy/project/catalog"
	"nopy/project/config"
	"nopy/project/supply"
	"nopy/resolve"
	"nopy/resolve/values"
	"nopy/store"
)

// project is a folder of cubes. In a manifest's properties, text(D) is a string with a default,
// and asks(SPEC...) is a list of one hook that schedules those cubes.
type project struct {
	t   *testing.T
	dir string
}

func newProject(t *testing.T, settings string, cubes map[string]string) project {
	t.Parallel()
	p := project{t, t.TempDir()}
	p.configure(settings)
	p.write("cubes/.keep", "")
	for id, properties := range cubes {
		p.cube(id, properties)
	}
	return p
}

func (p project) write(name, text string) {
	path := filepath.Join(p.dir, name)
	if os.MkdirAll(filepath.Dir(path), 0o755) != nil || os.WriteFile(path, []byte(text), 0o644) != nil {
		p.t.Fatal("cannot write ", path)
	}
}

func (p project) configure(settings string) {
	p.write(".nopyrc.json", `{"cubeDirs": ["cubes"], `+settings+`}`)
}

func (p project) cube(id, properties string) {
	p.write("cubes/"+id+"/deploy.py", "")
	p.write("cubes/"+id+"/manifest.mjs", preamble+`export default { name: 'x', `+properties+` };`)
}

const preamble = `import { output, uniqid } from '@bitsquare/nopy-cubes'; import { z } from 'zod';
	const text = (value) => z.string().default(value), asks = (...specs) => [({ exec }) => specs.forEach((spec) => exec(...[spec].flat(1)))];
`

// planned is a plan with its session, or the reason why there is none.
type planned struct {
	*plan.Plan
	session string
	// hosts are those of the run, as a command line has them.
	hosts string
	err   error
}

// plan resolves a command line of cubes, KEY=value and @HOST. A session, if one is given, is replayed.
func (p project) plan(line, session string) planned {
	p.t.Helper()
	conf, err := config.Load(config.Place{Dir: p.dir, Owners: []int{0, os.Geteuid()}})
	p.must(err)
	masker := secret.NewMasker()
	whole := resolve.Project{Config: conf, Masker: masker, Warn: func(string) {}, Engine: js.New(p.t.Context(), js.Options{}), Supply: supply.New(nil, nil, masker)}
	sources, err := catalog.Sources(conf, p.dir, "")
	p.must(err)
	if whole.Catalog, err = catalog.Load(sources, whole.Engine, ""); err != nil {
		return planned{err: err}
	}
	if conf.TaskFile != "" {
		p.must(whole.Catalog.AddTasks(conf.TaskFile, p.dir, whole.Engine))
	}
	whole.HideConfiguredSecrets()

	var request resolve.Request
	for word := range strings.FieldsSeq(line) {
		if key, value, assigns := strings.Cut(word, "="); assigns {
			request.Overrides = append(request.Overrides, values.Override{Name: key, Text: value})
		} else if name, isHost := strings.CutPrefix(word, "@"); isHost {
			request.Hosts = append(request.Hosts, host.Host{Spec: name, Name: name})
		} else {
			request.Cubes = append(request.Cubes, word)
		}
	}
	if session != "" {
		node, err := jsonfile.Parse("session", []byte(session))
		p.must(err)
		request.Replay, err = store.ReadSession(node)
		p.must(err)
	}
	if request.Hosts == nil && whole.NeedsHosts(request) {
		request.Hosts = []host.Host{{Spec: "h", Name: "h"}}
	}
	planner := whole.Planner(request)
	result, err := planner.Plan(p.t.Context(), nil)
	if err != nil {
		return planned{err: err}
	}
	hostWords := ""
	for _, target := range request.Hosts {
		hostWords += " @" + target.Spec
	}
	return planned{Plan: result, session: vars.Indented(planner.Session(host.Auth{}, time.Now()), ""), hosts: hostWords}
}

func (p project) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

// String shows the steps in order, as in "user(ann,sh) app", or else the error.
func (r planned) String() string {
	if r.err != nil {
		return "error: " + r.err.Error()
	}
	var steps []string
	for _, step := range r.Steps {
		var values []string
		for _, variable := range step.Variables {
			values = append(values, variable.Value.Plain())
		}
		steps = append(steps, strings.TrimSuffix(step.Cube.ID+"("+strings.Join(values, ",")+")", "()"))
	}
	return strings.Join(steps, " ")
}

func (r planned) ids() string {
	var ids []string
	for _, step := range r.Steps {
		ids = append(ids, step.ID)
	}
	return strings.Join(ids, " ")
}

// expect checks the plan of a command line, and that a replay of it gives the same steps with the same ids.
func (p project) expect(line, session, want string) planned {
	p.t.Helper()
	got := p.plan(line, session)
	if got.String() != want {
		p.t.Fatalf("%s\n got %s\nwant %s", line, got, want)
	}
	if again := p.plan(got.hosts, got.session); again.String() != want || again.ids() != got.ids() || again.Differences != nil {
		p.t.Fatalf("%s is replayed as\n%s\n%s\n%v\nfrom %s", line, again, again.ids(), again.Differences, got.session)
	}
	return got
}

func (p project) refuses(line, session, reason string) {
	p.t.Helper()
	if got := p.plan(line, session); got.err == nil || !strings.Contains(got.err.Error(), reason) {
		p.t.Fatalf("%s\n got %s\nwant an error with %q", line, got, reason)
	}
}
