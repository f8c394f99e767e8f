package authoring_test

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"nopy/test/harness"
)

// Each line is typed into a real shell, with \t for Tab. A stand-in on PATH
// passes completion on to nopy, and records the words of any other call.
func TestCompletionInRealShells(t *testing.T) {
	lines := []struct{ typed, want string }{
		{"nopy vali\t", "validate"},
		{"nopy install shop:s\t", "install|shop:site"},
		{"nopy everyt\t", "everything"},
		{"nopy i shop:site PO\t80", "i|shop:site|PORT=80"},
		{"nopy graph everything shop:site.PO\t1", "graph|everything|shop:site.PORT=1"},
		{"nopy explain shop:site PO\t", "explain|shop:site|PORT"},
		{"nopy install --ho\tdeploy@w\t", "install|--host|deploy@web-01:2222"},
		{"nopy install --host=fle\t", "install|--host=fleet"},
		{"nopy install --host fleet,db\t", "install|--host|fleet,db-01"},
		{"nopy install -H k3\t", "install|-H|k3x9q2ab"},
		{"nopy graph --format mer\t", "graph|--format|mermaid"},
		{"nopy install -l saved-s\t", "install|-l|saved-session.json"},
		{"nopy -C ~/other show far\t", "-C|HOME/other|show|far:away"},
		{"nopy -C $HOME/other show far\t", "-C|HOME/other|show|far:away"},
		{"nopy -C \"$HOME/other/a b\" show far\t", "-C|HOME/other/a b|show|far:away"},
		{"nopy -C ~/other/a\\ b show \t", "-C|HOME/other/a b|show|far:away"},
		{"nopy --directory=home/other show far\t", "--directory=home/other|show|far:away"},
		{"nopy show odd\t", `show|odd $(touch pwned) 'id";x`},
	}
	shells := map[string]struct {
		arguments []string
		setUp     string
	}{
		"bash": {[]string{"--norc", "-i"}, "eval \"$(nopy completion bash)\""},
		"zsh":  {[]string{"-f", "-i"}, "autoload -U compinit; compinit -u -D; source <(nopy completion zsh)"},
		"fish": {[]string{"--no-config", "-i"}, "nopy completion fish | source"},
	}
	for name, shell := range shells {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			harness.Need(t, name)
			p := completionProject(t)
			command := exec.Command(name, shell.arguments...)
			p.Env = append(p.Env, "TERM=xterm", "HOME="+p.Dir+"/home", "PATH="+p.Dir+"/bin:/usr/bin:/bin")
			command.Dir, command.Env = p.Dir, p.Env
			terminal, err := pty.StartWithSize(command, &pty.Winsize{Rows: 24, Cols: 200})
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() {
				_ = command.Process.Kill()
				_ = command.Wait()
				terminal.Close()
			})
			go answerTerminalQueries(terminal)

			calls := 0
			enter := func(line string) string {
				if _, err := terminal.WriteString(line + "\r"); err != nil {
					t.Fatal(err)
				}
				calls++
				for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
					if recorded := strings.Split(p.Read("calls"), "\n"); len(recorded) > calls {
						return recorded[calls-1]
					}
				}
				t.Fatalf("%q ran nothing", line)
				return ""
			}
			enter(shell.setUp + "; nopy ready")
			for _, line := range lines {
				if got := strings.ReplaceAll(enter(line.typed), p.Dir+"/home", "HOME"); got != line.want {
					t.Errorf("%q became %q, want %q", line.typed, got, line.want)
				}
			}
			if _, err := os.Stat(p.Dir + "/pwned"); err == nil {
				t.Error("an id ran as a command")
			}
		})
	}
}

// answerTerminalQueries drains the screen. Newer fish waits until the terminal has said what it is.
func answerTerminalQueries(terminal *os.File) {
	screen := make([]byte, 1<<16)
	for {
		n, err := terminal.Read(screen)
		if err != nil {
			return
		}
		if bytes.Contains(screen[:n], []byte("\x1b[0c")) {
			_, _ = terminal.WriteString("\x1b[?1;0c")
		}
	}
}

func completionProject(t *testing.T) *harness.Project {
	t.Helper()
	p := harness.NewProject(t)
	p.Write(".nopyrc.json", `{"cubeDirs": ["cubes"], "hosts": ["deploy@web-01:2222"],
		"groups": {"fleet": {"hosts": ["db-01"]}}, "targets": {"everything": ["shop:site"]}}`)
	p.Cube("site", `id: "shop:site", schema: z.object({ PORT: z.number() })`, "")
	p.Cube("odd", `id: "odd $(touch pwned) 'id\";x"`, "")
	p.Cube("forged", `id: "shop:s\nevil"`, "")
	p.Write(".nopy.history.json", `{"entries": [{"id": "k3x9q2ab"}]}`)
	p.Write("home/other/.nopyrc.json", `{"cubeDirs": ["cubes"], "targets": {}, "resolution": {"cubeDirs": "override", "targets": "override"}}`)
	p.Write("home/other/cubes/far/manifest.mjs", `export default { id: "far:away", name: "Far" }`)
	p.Write("home/other/cubes/far/deploy.py", "")
	p.Write("home/other/a b/README", "")
	p.Write("saved-session.json", "{}")
	p.Write("bin/nopy", "#!/bin/sh\ncase $1 in __complete|completion) exec "+harness.Binary+` "$@";; esac`+"\nIFS='|'; printf '%s\\n' \"$*\" >>calls\n")
	if err := os.Chmod(p.Dir+"/bin/nopy", 0o755); err != nil {
		t.Fatal(err)
	}
	return p
}
