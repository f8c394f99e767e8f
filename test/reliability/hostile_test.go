package reliability

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"github.com/tidwall/gjson"

	"nopy/test/harness"
)

// hostile would break out of a shell word or comment, a DOT or Mermaid label, or a terminal's line.
const hostile = "a'b\"c\\ $(touch pwned) `touch pwned`\ntouch pwned #\r\x1b]0;title\a\x1b[2J\u009b\u202e\"]; x -> y; <b>%s\\"

// hostileHost has no space, which a host cannot hold.
const hostileHost = "h'\"$(>pwned)`>pwned`;<b>\u202e\\"

func newHostileProject(t *testing.T) project {
	p := newProject(t)
	text, _ := json.Marshal(hostile)
	p.Write("cubes/"+strings.ReplaceAll(hostile, "\\", "")+"/manifest.mjs", fmt.Sprintf(`import { z } from 'zod';
export default { id: 'x' + %[1]s, name: %[1]s, before: [() => console.log(%[1]s)],
  schema: z.object({ VALUE: z.string().describe(%[1]s), [%[1]s]: z.string().default(%[1]s) }) };`, text))
	p.Write("cubes/"+strings.ReplaceAll(hostile, "\\", "")+"/deploy.py", fmt.Sprintf(`import json, os
from pyinfra import host
from pyinfra.operations import server
with open(os.environ["WORK"] + "/log", "a") as log:
    print(json.dumps([host.data.VALUE, host.data.get(%[1]s)]), file=log)
server.shell(name=%[1]s, commands=["true"])`, text))
	p.Cube("top", fmt.Sprintf("dependencies: () => [['x' + %[1]s, { VALUE: %[1]s }]]", text), "")
	p.Write("cubes/top/README.md", hostile)
	return p
}

func (p project) expectInert(what, text string) {
	p.T.Helper()
	if i := strings.IndexFunc(text, func(r rune) bool { return r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) }); i >= 0 {
		p.T.Errorf("%s holds a control character: %q", what, text[max(0, i-60):min(len(text), i+20)])
	}
	_ = filepath.WalkDir(p.Dir, func(path string, entry os.DirEntry, _ error) error {
		if entry.Name() == "pwned" {
			p.T.Fatalf("after %s there is %q", what, path)
		}
		return nil
	})
}

func TestHostileTextCannotSteerTheTerminal(t *testing.T) {
	p := newHostileProject(t)
	for _, arguments := range [][]string{
		{"list"}, {"list", "--json"}, {"show", "x" + hostile}, {"show", "top"}, {"explain", "x" + hostile}, {"validate"}, {"graph"},
		{"graph", "top", "--host", hostileHost}, {"graph", "--format", "json"}, {"top", "--host", hostileHost, "-n", "--debug"},
		{"top", "--host", hostileHost, "-n", "--json"}, {"top", "--host", "@local", "--check"}, {"top", "--host", "@local", "-vvv", "--json"},
		{"history"}, {"history", "--json"},
	} {
		result := p.Run(0, arguments...)
		p.expectInert(fmt.Sprintf("%q", arguments), result.Stdout+result.Stderr)
	}
	for _, arguments := range [][]string{
		{hostile}, {"top", "--host", hostile}, {"top", "--host", "@local", "un" + hostile + "=1"}, {"--" + hostile}, {"-H", hostile}, {"-l", hostile}, {"-C", hostile},
	} {
		result := p.Try(append(arguments, "-n")...)
		p.expectInert(fmt.Sprintf("%q", arguments), result.Stdout+result.Stderr)
		contains(t, result.Stderr, "error: ")
	}
}

func TestHostileTextStaysTextInAScript(t *testing.T) {
	p := newHostileProject(t)
	p.Write("deploy.sh", p.Run(0, "top", "--host", "@local", "-P").Stdout)
	finish(t, 0, p.program("sh", "deploy.sh"))
	p.expectInert("the script", p.Read("deploy.sh"))
	equal(t, "the value", gjson.Get(p.Read("log"), "0").Str, hostile)
	equal(t, "the value of the hostile key", gjson.Get(p.Read("log"), "1").Str, hostile)

	p.Write("bin/pyinfra", "#!/bin/sh\nprintf %s \"$1\" > host\n")
	must(t, os.Chmod(p.path("bin/pyinfra"), 0o755))
	p.Write("deploy.sh", p.Run(0, "top", "--host", hostileHost, "-P", "-c").Stdout)
	finish(t, 0, p.program("sh", "-c", "PATH=$WORK/bin:$PATH sh deploy.sh"))
	p.expectInert("the script for a hostile host", p.Read("deploy.sh"))
	equal(t, "the host", p.Read("host"), hostileHost)
}

func TestHostileTextStaysTextInDrawings(t *testing.T) {
	p := newHostileProject(t)
	harness.Need(t, "dot")
	p.Write("graph.dot", p.Run(0, "graph", "top", "--host", hostileHost, "--format", "dot").Stdout)
	p.expectInert("DOT", p.Read("graph.dot"))
	drawn := finish(t, 0, p.program("dot", "-Tjson", "graph.dot"))
	equal(t, "a cluster and two nodes, and edges", gjson.Get(drawn, "[objects.#,edges.#]").Raw, "[3,1]")

	mermaid := p.Run(0, "graph", "top", "--host", hostileHost, "--format", "mermaid").Stdout
	const label = `\["(?:[\w :=.,/@-]|#\d+;|<br>)+"\]\n`
	if !regexp.MustCompile(`^flowchart LR\n  subgraph h1` + label + `  n1` + label + `  n2` + label + `  n1 -->\|dependency\| n2\n  end\n$`).MatchString(mermaid) {
		t.Errorf("the flowchart is not two plain nodes and an edge:\n%s", mermaid)
	}
}

func TestHostileTextStaysTextInCompletion(t *testing.T) {
	p := newHostileProject(t)
	harness.Need(t, "bash")
	const id = "x'\"$(touch pwned);`touch pwned` *"
	p.Cube("other", fmt.Sprintf("id: %q", id), "")
	// The candidates are evaluated, as they are when the user presses Enter.
	offered := finish(t, 0, p.program("bash", "-c", `source <(nopy completion bash)
COMP_LINE='nopy show x' COMP_POINT=11 _nopy nopy x show
for word in "${COMPREPLY[@]}"; do eval "printf '%s\n' $word"; done`))
	p.expectInert("completion", offered)
	equal(t, "candidates", offered, id+"\n")
}
