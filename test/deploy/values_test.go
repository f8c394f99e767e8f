package deploy_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"nopy/test/harness"
)

var awkwardTexts = []string{
	``, ` `, ` padded `, `it's`, `"quoted"`, `'"'"'`, `$HOME ${PATH} $(echo x)`, "`echo x`", `back\slash\n\`, "two\nlines\n\n", "\r\n\t\x01\x1b[0m\x7f",
	`007`, `1.10`, `1e3`, `-0`, `12345678901234567890`, `true`, `False`, `null`, `None`, `[1, 2]`, `{"a": 1}`, `a=b=c`, `a,b`, `--help`, `-`,
	`# ; & | > * ? ~ !x %s`, `{{ 7 * 7 }} {% x %} {0}`, "é 日本 😀 \u2028\u00a0\ufeff", `\u0041`, `nopy-exit 0`,
}

// awkwardProject lives in a folder that a shell would trip over, and logs host.data to "log".
func awkwardProject(t *testing.T) (p *harness.Project, recorder string) {
	t.Helper()
	p = deployable(t)
	moved := p.Dir + ` #1 it's $HOME [é] 100%`
	must(t, os.Rename(p.Dir, moved))
	p.Dir = moved
	return p, harness.Recorder(filepath.Join(p.Dir, "log"))
}

func asJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

// takeLog returns the log and removes it.
func takeLog(p *harness.Project) string {
	defer os.Remove(filepath.Join(p.Dir, "log"))
	return p.Read("log")
}

func expectData(t *testing.T, line string, want map[string]any) {
	t.Helper()
	var got map[string]any
	must(t, json.Unmarshal([]byte(line[max(0, strings.Index(line, "{")):]), &got))
	for _, key := range slices.Concat(slices.Collect(maps.Keys(want)), slices.Collect(maps.Keys(got))) {
		if !reflect.DeepEqual(got[key], want[key]) {
			t.Errorf("%s arrived as %.200s, want %.200s", key, asJSON(got[key]), asJSON(want[key]))
		}
	}
}

// pipeInto runs a printed script as `nopy -P | shell` would, from another folder.
func pipeInto(p *harness.Project, shell, script string, env ...string) (output string, status int) {
	p.T.Helper()
	harness.Need(p.T, shell)
	command := exec.Command(shell)
	command.Dir, command.Env, command.Stdin = filepath.Dir(p.Dir), slices.Concat(p.Env, env), strings.NewReader(script)
	text, err := command.CombinedOutput()
	if command.ProcessState == nil {
		p.T.Fatal(err)
	}
	return string(text), command.ProcessState.ExitCode()
}

// expectScriptLikeDeploy deploys, prints the script, runs it in each shell, and returns the log that they all gave.
func expectScriptLikeDeploy(p *harness.Project, status int, arguments ...string) string {
	p.T.Helper()
	p.Run(status, arguments...)
	deployed, script := takeLog(p), p.Run(0, append(arguments, "-P")...).Stdout
	for _, shell := range []string{"dash", "bash"} {
		output, got := pipeInto(p, shell, script)
		if log := takeLog(p); log != deployed || got != status {
			p.T.Errorf("%s exited %d and logged\n%s\nthe deploy exited %d and logged\n%s\n%s", shell, got, log, status, deployed, output)
		}
	}
	return deployed
}

func TestAwkwardValuesArriveExactly(t *testing.T) {
	p, recorder := awkwardProject(t)
	want := map[string]any{"LIST": []any{"007", 1.5, true, nil, []any{}, "it's"}, "MAP": map[string]any{"a b": "$x", "n": -3.0}, "NONE": nil, "TINY": 1e-7}
	schema := `LIST: z.array(z.any()), MAP: z.record(z.string(), z.any()), NONE: z.string().optional(), TINY: z.number()`
	arguments := []string{"--host", "@local", "app", "LIST=" + asJSON(want["LIST"]), "MAP=" + asJSON(want["MAP"]), "TINY=1e-7"}
	env, params := map[string]any{}, map[string]any{}
	for i, text := range awkwardTexts {
		schema += fmt.Sprintf(", CLI%[1]d: z.string(), ENV%[1]d: z.string(), PARAM%[1]d: z.string(), DEFAULT%[1]d: z.string().default(%s)", i, asJSON(text))
		arguments = append(arguments, fmt.Sprintf("CLI%d=%s", i, text))
		env[fmt.Sprint("ENV", i)], params[fmt.Sprint("PARAM", i)] = text, text
		for _, origin := range []string{"CLI", "ENV", "PARAM", "DEFAULT"} {
			want[fmt.Sprint(origin, i)] = text
		}
	}
	p.Write(".nopyrc.json", asJSON(map[string]any{"cubeDirs": []string{"cubes"}, "env": env}))
	p.Cube("values", "schema: z.object({"+schema+"})", recorder)
	p.Cube("app", `dependencies: () => [["values", `+asJSON(params)+`]]`, "")
	expectData(t, expectScriptLikeDeploy(p, 0, arguments...), want)

	p.Run(0, "-R")
	expectData(t, takeLog(p), want)
}

func TestLargeValue(t *testing.T) {
	p, recorder := awkwardProject(t)
	large := strings.Repeat("a 'line' of \"text\" $é\n", 10_000)
	p.Write(".nopyrc.json", `{"cubeDirs": ["cubes"], "env": {"LARGE": `+asJSON(large)+`}}`)
	p.Cube("app", "schema: z.object({ LARGE: z.string() })", recorder)
	p.Run(0, "app", "--host", "@local")
	expectData(t, takeLog(p), map[string]any{"LARGE": large})

	if result := p.Run(1, "app", "--host", "@local", "-P"); result.Stdout != "" || !strings.Contains(result.Stderr, "LARGE") {
		t.Errorf("no argument holds this value, so want an error and no script; got %.500s", result.Stdout+result.Stderr)
	}
}
