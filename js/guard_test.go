package js

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/dlclark/regexp2/v2"

	"nopy/model/vars"
)

const testLimit = 300 * time.Millisecond

func TestMain(m *testing.M) {
	regexp2.DefaultMatchTimeout = 10 * testLimit // abandoned matches would slow the other tests
	os.Exit(m.Run())
}

func TestRunawayHooksEndAndSpareOtherManifests(t *testing.T) {
	for body, want := range map[string]string{
		"for (;;) try { for (;;); } catch {}":                   "m.mjs:3: before hook 1: still running after 300ms",
		"for (;;) await 1":                                      "before hook 1: still running",
		"try { /^(a+)+$/.test('a'.repeat(60) + '!') } catch {}": "m.mjs: before hook 1: still running",
	} {
		p := newProject(t, manifestWith("before: [async () => {"+body+"}]"))
		p.write(files{"other.mjs": "export default { name: 'y', dependencies: () => ['a'] }"})
		e := p.engine()
		other, runaway := must(e.Load(p.path("other.mjs"))), must(e.Load(p.path("m.mjs")))
		e.limit = testLimit
		_, err := expand(runaway, Before, nil, nil)
		p.wantError(err, want)
		e.limit = timeLimit
		equal(t, fmt.Sprint(expand(other, Dependencies, nil, nil)), "[{a map[]}] <nil>")
	}
}

func TestCatastrophicPatternInASchemaIsAnError(t *testing.T) {
	p := newProject(t, manifestWith("schema: z.object({ K: z.string().regex(/^(a+)+$/) })"))
	m := p.load()
	m.engine.limit = testLimit
	_, err := m.Check("K", vars.Text("aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!"))
	p.wantError(err, "m.mjs: schema of K: still running")
}

func TestRunawayMemory(t *testing.T) {
	p := newProject(t, files{"m.mjs": "const all = []\nfor (;;) all.push(new Uint8Array(1 << 20))"})
	e := p.engine()
	e.limit = time.Minute
	_, err := e.Load(p.path("m.mjs"))
	p.wantError(err, "m.mjs", "used more than 256 MiB")
}

func TestCancellationInterrupts(t *testing.T) {
	p := newProject(t, files{"m.mjs": "console.log('started'); for (;;);"})
	cause := errors.New("stop")
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	e := New(ctx, Options{Log: func(string) { cancel(cause) }})
	_, err := e.Load(p.path("m.mjs"))
	equal(t, err, cause)
	equal(t, e.Scan([]string{p.path("m.mjs")})[0].Err, cause)
}

func TestScanShortensTheLimitOnlyAfterARunaway(t *testing.T) {
	p := newProject(t, files{"m.mjs": "for (;;);"})
	s := &scanner{engine: p.engine()}
	s.engine.limit = testLimit
	var shared *realm
	p.wantError(s.scan(p.path("absent.mjs"), &shared).Err, "absent.mjs: cannot read the file")
	p.wantError(s.scan(p.path("m.mjs"), &shared).Err, "still running after 300ms")
	p.wantError(s.scan(p.path("m.mjs"), &shared).Err, "other runaway manifests")
	s.runaways.Store(manyRunaways)
	p.wantError(s.scan(p.path("m.mjs"), &shared).Err, "m.mjs: not evaluated")
}
