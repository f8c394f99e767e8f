package deploy_test

import (
	"fmt"
	"nopy/test/harness"
	"slices"
	"strings"
	"testing"
)

func TestScriptReadsSecretsFromTheEnvironment(t *testing.T) {
	p, recorder := awkwardProject(t)
	const token = "zq'x \"y\" $HOME `id` \\n\\\né😀\t\n"
	p.Cube("db", `schema: z.object({ URL: z.string(), COPY: z.string(), ARGS: z.array(z.string()) })`, recorder)
	p.Cube("app", `secrets: ["TOKEN", "PIN", "CODE"], schema: z.object({ TOKEN: z.string(), PIN: z.string(), CODE: z.number() }),
		dependencies: (vars) => [["db", { URL: "db://it's:" + vars.TOKEN + "@x/" + vars.PIN, COPY: vars.TOKEN, ARGS: ["-p", vars.TOKEN] }]]`, recorder)
	bare := slices.Clone(p.Env)
	secrets := []string{"NOPY_SECRET_TOKEN=" + token, "NOPY_SECRET_PIN=0071900", "NOPY_SECRET_CODE=8675309"}
	p.Env = append(p.Env, secrets...)

	db, app, _ := strings.Cut(expectScriptLikeDeploy(p, 0, "app", "--host", "@local"), "\n")
	expectData(t, db, map[string]any{"URL": "db://it's:" + token + "@x/0071900", "COPY": token, "ARGS": []any{"-p", token}})
	expectData(t, app, map[string]any{"TOKEN": token, "PIN": "0071900", "CODE": 8675309.0})

	script := p.Run(0, "app", "--host", "@local", "-P").Stdout
	if strings.Contains(script, "zq") || strings.Contains(script, "0071900") || strings.Contains(script, "8675309") || !strings.Contains(script, "TOKEN=********") {
		t.Errorf("want the secrets masked in\n%s", script)
	}
	// The first step does not need CODE, and still must not start.
	p.Env = slices.Concat(bare, secrets[:2])
	for _, shell := range []string{"dash", "bash"} {
		for _, env := range [][]string{nil, {"NOPY_SECRET_CODE="}} {
			if output, status := pipeInto(p, shell, script, env...); status == 0 || takeLog(p) != "" || !strings.Contains(output, "NOPY_SECRET_CODE") {
				t.Errorf("%s with %q: want a stop before the first step, got status %d and %s", shell, env, status, output)
			}
		}
	}
}

// The text "no" would count as true in a deploy script.
func TestScriptRefusesASecretThatADeployWouldConvert(t *testing.T) {
	p, recorder := awkwardProject(t)
	p.Cube("app", `secrets: ["OPEN"], schema: z.object({ OPEN: z.boolean() })`, recorder)
	p.Env = append(p.Env, "NOPY_SECRET_OPEN=no")
	p.Run(0, "app", "--host", "@local")
	expectData(t, takeLog(p), map[string]any{"OPEN": false})

	refused := p.Run(1, "app", "--host", "@local", "-P")
	harness.Contains(t, refused.Stderr, "pass OPEN", "--print-only")
	harness.Equal(t, "the script", refused.Stdout, "")
}

func TestScriptFailsAsADeployDoes(t *testing.T) {
	const failingOperation = "from pyinfra.operations import server\nserver.shell(commands='exit 3')"
	for name, c := range map[string]struct {
		failure string
		flags   []string
		ran     []string
	}{
		"fail-fast":         {failingOperation, nil, []string{"bad"}},
		"early exit":        {"raise SystemExit(0)", nil, []string{"bad"}},
		"continue on error": {failingOperation, []string{"-c"}, []string{"bad", "last"}},
		"empty inventory":   {"", []string{"--host", "empty.py"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			p, recorder := awkwardProject(t)
			p.Write("empty.py", "web = []")
			p.Cube("bad", `after: [({ exec }) => exec("follower")]`, recorder+c.failure)
			p.Cube("follower", "", recorder)
			p.Cube("child", `dependencies: () => ["bad"]`, recorder)
			p.Cube("grandchild", `before: [({ exec }) => exec("child")]`, recorder)
			p.Cube("last", "", recorder)
			want := ""
			for _, cube := range c.ran {
				want += fmt.Sprintln(cube, "@local {}")
			}
			if log := expectScriptLikeDeploy(p, 1, append(c.flags, "grandchild", "last", "--host", "@local")...); log != want {
				t.Errorf("ran\n%swant\n%s", log, want)
			}
		})
	}
}

func TestStepCannotSwallowThePipedScript(t *testing.T) {
	p, recorder := awkwardProject(t)
	p.Cube("reader", "", recorder+"import sys\nsys.stdin.read()\nprint('no line break', end='')")
	p.Cube("last", "", recorder)
	if log := expectScriptLikeDeploy(p, 0, "reader", "last", "--host", "@local"); !strings.Contains(log, "last") {
		t.Errorf("the last step did not run: %s", log)
	}
}
