package tasks

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"nopy/test/harness"
	"nopy/test/sshd"
)

// The daemon prints once it is told to, and then shows that it has outlived that.
const shellTasks = `...[
	{ id: 'sound', env: { FIXED: "it's $x" }, unless: '[[ $FIXED ]] && yes | grep -q y && exit 1; exit 0', run: [
		'[[ -n $BASH ]]; echo "bash $FIXED $1"; cd /; kept=1',
		'echo "own shell ${kept-yes}"; [ "$PWD" != / ]',
		'echo one\r\necho crlf | tr "\\r" R\r\n',
		'#!/usr/bin/env python3\r\nimport os, sys\r\nprint("python", sys.argv[1:], os.environ["FIXED"])\r\nopen("file", "w").write(sys.argv[0])',
		'test ! -e "$(cat file)"',
		'\n#!/usr/bin/env -S bash -f\n[[ -o pipefail && $- == *e* && $- == *u* ]]; echo chosen /*',
		'\n  #!/usr/bin/env python3\n  if True:\n\n    print("indented")\n ',
		'#!/bin/sh\ncase $- in *e*u* | *u*e*) echo strict sh; esac',
		'exec > >(sleep 0.1; cat); printf "late %s" tail',
	] },
	{ id: 'pipe', run: ['false | cat', 'touch wrong'] },
	{ id: 'inner', run: 'name=$(false; echo x); touch wrong' },
	{ id: 'claimed', env: { SECONDS: '5m', RANDOM: 'yes' }, run: ['echo "kept $SECONDS $RANDOM"', '#!/usr/bin/env bash\necho "also $RANDOM"'] },
	{ id: 'closed', run: 'yes | head -n 1' },
	{ id: 'guard', run: '#!/usr/bin/env bash\nif [[ -e nopyfile.mjs ]]; then exit 1; fi\ntouch wrong' },
	{ id: 'daemon', run: [
		'(for i in {1..3000}; do [ -e go ] || [ ! -e nopyfile.mjs ] || sleep 0.1; done; echo noise; echo noise >&2; touch alive) & seq 30000 | tail -n 20000 | tr -d "\\n"; echo last',
		'echo next',
	] },
].map((task) => ({ ...task, dir: import.meta.dirname, remote: Boolean(process.env.REMOTE) }))`

func TestTheShellIsTheSameOnEveryRoute(t *testing.T) {
	for name, line := range map[string]string{
		"here":              "nopy %s --json -- 'a b'",
		"host":              "REMOTE=1 nopy %s --host $HOST --ssh-key $KEY -- 'a b'",
		"inventory":         "REMOTE=1 nopy %s --host inventory.py -- 'a b'",
		"printed":           "nopy %s -P -- 'a b' >script && sh script",
		"printed for hosts": "REMOTE=1 nopy %s --host $HOST --ssh-key $KEY -P -- 'a b' >script && sh script",
	} {
		t.Run(name, func(t *testing.T) {
			p := withTasks(t, shellTasks)
			server := harness.StartServer(t, t.TempDir(), sshd.Options{})
			t.Cleanup(server.Stop)
			p.Write("inventory.py", fmt.Sprintf(`hosts = [("127.0.0.1", {"ssh_user": %q, "ssh_port": %d, "ssh_key": %q})]`, server.User, server.Port, server.KeyFile))
			p.Write(".nopyrc.json", `{"secrets": ["TOKEN"], "env": {"TOKEN": "has nopy relay the output"}}`)
			run := func(task string, succeeds bool) string {
				t.Helper()
				sh := exec.Command("sh", "-c", "{ "+fmt.Sprintf(line, task)+"; } >printed 2>&1")
				sh.Dir, sh.Env = p.Dir, append(slices.Clone(p.Env), "HOST="+server.Host(0), "KEY="+server.KeyFile)
				if _, _, status := withoutTerminal(sh); (status == 0) != succeeds {
					t.Fatalf("%s ends with status %d\n%s", task, status, p.Read("printed"))
				}
				return p.Read("printed")
			}

			printed := run("sound", true)
			harness.Contains(t, printed, "bash it's $x a b\n", "own shell yes\n", "crlf\n", "python ['a b'] it's $x\n", "chosen /*\n", "indented\n", "strict sh\n")
			expect(t, "whether late output is kept", harness.Eventually(func() bool { return strings.Contains(p.Read("printed"), "late tail") }), true)
			expect(t, "whether it warns", strings.Contains(printed, "service: true"), false)
			if exec.Command("sh", "-c", `test -z "$BASH_VERSION"`).Run() == nil {
				harness.Contains(t, run("claimed", true), "kept 5m yes\n", "also yes\n")
			}
			run("pipe", false)
			run("guard", false)
			run("inner", false)
			expect(t, "whether a script went on", exists(p, "wrong"), false)
			harness.Contains(t, run("closed", false), "exit status 141: a program wrote to a closed pipe")

			printed = run("daemon", true)
			harness.Contains(t, printed, "2999930000last\n", "next\n")
			expect(t, "whether it warns", strings.Contains(printed, "service: true"), name != "printed")
			expect(t, "whether the daemon was waited for", exists(p, "alive"), false)
			p.Write("go", "")
			expect(t, "whether the daemon outlives its output", harness.Eventually(func() bool { return exists(p, "alive") }), true)
		})
	}
}

func exists(p *harness.Project, name string) bool {
	_, err := os.Stat(filepath.Join(p.Dir, name))
	return err == nil
}

func expect(t *testing.T, what string, got, want bool) {
	t.Helper()
	harness.Equal(t, what, fmt.Sprint(got), fmt.Sprint(want))
}
