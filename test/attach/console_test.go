package attach

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"nopy/test/harness"
)

// window is a shell in a tmux of the test's own.
type window struct {
	*site
	socket string
}

func (s *site) openWindow() *window {
	harness.Need(s.T, "tmux", "perl")
	dir, err := os.MkdirTemp("", "nopy-tmux-") // a socket's path must be short
	must(s.T, err)
	w := &window{s, filepath.Join(dir, "s")}
	w.tmux("-f", "/dev/null", "new-session", "-d", "-x", "100", "-y", "40", "-c", s.Dir, "env PS1='desk> ' bash --norc")
	s.T.Cleanup(func() {
		w.tmux("kill-server")
		os.RemoveAll(dir)
	})
	return w.sees("desk>")
}

func (w *window) tmux(arguments ...string) string {
	w.T.Helper()
	command := exec.Command("tmux", append([]string{"-S", w.socket}, arguments...)...)
	command.Env = w.Env
	output, err := command.CombinedOutput()
	if err != nil {
		w.T.Fatalf("tmux %q: %v\n%s", arguments, err, output)
	}
	return string(output)
}

func (w *window) screen() string { return w.tmux("capture-pane", "-p", "-J") }

func (w *window) sees(text string) *window {
	w.T.Helper()
	if !harness.Eventually(func() bool { return strings.Contains(w.screen(), text) }) {
		w.T.Fatalf("never saw %q in\n%s", text, w.screen())
	}
	return w
}

func (w *window) types(line string) *window {
	w.tmux("send-keys", "-l", "--", line+"\r")
	return w
}

func (w *window) presses(key string) *window {
	w.tmux("send-keys", key)
	return w
}

// starts runs a line on an empty screen. It then shows the status, and whether the terminal's modes are as they were.
func (w *window) starts(line string) *window {
	w.Write("line", `clear; modes=$(stty -g); `+line+`; status=$?; [ "$modes" = "$(stty -g)" ] && echo "ended with $status."`)
	return w.types("clear; echo cleared $?").sees("cleared 0\n").types("bash line")
}

// console is a program that outlives Ctrl-C, and tells of its size.
const console = `$| = 1;
$SIG{INT} = sub { print "interrupted\n" };
$SIG{WINCH} = sub { print "size ", qx(stty size) };
print scalar(getpwuid $<), " on $ENV{TERM}, size ", qx(stty size);
until ($line eq "quit") {
  vec($keys, 0, 1) = 1;
  next unless select($keys, undef, undef, 0.2) > 0 && sysread(STDIN, $line, 100);
  chomp $line;
  print "got <$line>\n";
}
exit 7;
`

// usesConsole types at the console, interrupts it, resizes it and leaves it.
func (w *window) usesConsole(user string) {
	w.T.Helper()
	w.sees(user + " on " + strings.TrimSpace(w.tmux("show-options", "-gv", "default-terminal")) + ", size 40 100\n")
	w.types("hellx\x7fo é").sees("\nhello é\ngot <hello é>\n")
	w.presses("C-c").sees("interrupted\n")
	w.tmux("resize-window", "-x", "90", "-y", "30")
	w.sees("size 30 90\n")
	// tmux resizes the terminal a little later, so the next console must not start before.
	w.tmux("resize-window", "-x", "100", "-y", "40")
	w.sees("size 30 90\nsize 40 100\n").types("quit").sees("ended with 7.")
	if screen := w.screen(); strings.Contains(screen, "zq7") || strings.Contains(screen, "nopy-") || strings.Contains(screen, "Password") {
		w.T.Errorf("want no trace of the start in\n%s", screen)
	}
}

func consoleSite(t *testing.T, sudo, sudoers string) *window {
	s := newSite(t, sudo, sudoers)
	s.Write("console", console)
	must(t, os.WriteFile(filepath.Join(s.server.Home, "console"), []byte(console), 0o644))
	s.tasks(`{ id: 'here', attach: true, run: 'perl console' },
		{ id: 'root', remote: false, sudo: true, attach: true, run: 'perl console' },
		{ id: 'change', remote: true, run: 'true' },
		{ id: 'there', remote: true, attach: true, dependencies: ['change'], run: ['true', 'perl console'] },
		{ id: 'admin', remote: true, sudo: true, attach: true, run: 'perl console' },
		{ id: 'nap', attach: true, run: 'echo asleep; sleep 300; echo awake' },`)
	return s.openWindow()
}

func TestAConsole(t *testing.T) {
	w := consoleSite(t, "", "tester ALL=(ALL) NOPASSWD: ALL")
	for line, user := range map[string]string{
		"exec -i --host db -- perl console": "tester", "exec -i --host db -- 'true; perl console'": "tester", "exec -i --sudo --host db -- perl console": "root",
		"exec -i --host @local -- perl console": "root", "here": "root", "root": "root", "there --host db": "tester",
	} {
		t.Log(line)
		w.starts("nopy " + line).usesConsole(user)
	}
}

func TestAConsoleBehindSudosPassword(t *testing.T) {
	forEachSudo(t, func(t *testing.T, sudo string) {
		w := consoleSite(t, sudo, "")
		w.starts("nopy exec -i --sudo --host db -- perl console").sees("sudo password").types("mistyped").sees("the sudo password is wrong").sees("ended with 1.")
		w.expectAttempts(1, "mistyped")
		for _, line := range []string{"exec -i --sudo --host db -- perl console", "admin --host db"} {
			w.starts("nopy " + line).sees("sudo password").types(password).usesConsole("root")
		}
		w.starts("echo piped | nopy exec -i --sudo --host db -- tr a-z A-Z").sees("sudo password").types(password).sees("PIPED\n").sees("ended with 0.")
		w.expectAttempts(0, password)
	})
}

func TestCtrlCEndsAnAttachedCommandThatLetsIt(t *testing.T) {
	w := consoleSite(t, "", "")
	w.starts("nopy exec -i --host db -- 'echo asleep; sleep 300; echo awake'").sees("asleep\n").presses("C-c").sees("ended with 130.")
	w.types("clear; nopy nap").sees("▶ nap\nasleep\n")
	w.presses("C-c").sees("desk>").types("echo status $?").sees("status 130")
}

func TestAFileGetsNoTerminalAndTheNextKeysAreTheShells(t *testing.T) {
	w := consoleSite(t, "", "")
	w.starts(`nopy exec -i --host db -- 'test -t 0 || echo plain' >out; echo "name?"; read -r name; echo "read $name"`)
	w.sees("name?").types("ada").sees("read ada\nended with 0.")
	equal(t, "the file", w.Read("out"), "plain\n")
}

func TestASignalGivesTheTerminalBackAndEndsTheConsole(t *testing.T) {
	w := consoleSite(t, "", "")
	w.starts(`sh -c 'echo $$ >pid; exec nopy exec -i --host db -- "echo \$\$ >pid; exec perl console"'`).sees("size 40 100")
	w.shell(0, fmt.Sprint("kill ", w.Read("pid")))
	w.sees("ended with 143.")
	if running(w.remote("pid")) {
		t.Error("the console runs on")
	}
}
