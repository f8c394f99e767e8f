package services

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"nopy/test/harness"
)

func freePort(t *testing.T) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

func (r running) untilServed(port int, text string) {
	r.T.Helper()
	r.until(text+" to be served", func() bool {
		answer, err := http.Get(fmt.Sprintf("http://127.0.0.1:%d/", port))
		if err != nil {
			return false
		}
		defer answer.Body.Close()
		body, _ := io.ReadAll(answer.Body)
		return strings.Contains(string(body), text)
	})
}

func TestTheWorkdayExample(t *testing.T) {
	t.Parallel()
	harness.Need(t, "python3")
	p := harness.NewProject(t)
	must(t, os.CopyFS(p.Dir, os.DirFS(filepath.Join(harness.Root(), "examples", "workday"))))
	api, web := freePort(t), freePort(t)
	apiPort := fmt.Sprint("API_PORT=", api)
	contains(t, p.Run(0, apiPort).Stdout, `{"greeting": "Hello"}`)
	contains(t, p.Run(0, "-C", "api", "test", apiPort).Stderr, "api:test")

	r := start(p, "--watch", "dev", apiPort, fmt.Sprint("WEB_PORT=", web))
	r.untilServed(web, fmt.Sprint("127.0.0.1:", api))
	r.untilServed(api, "Hello")
	r.replace("front/pages/index.html", "a new page")
	r.untilServed(web, "a new page")
	r.untilPrinted("api:serve: unchanged")
	r.replace("api/server.py", strings.Replace(p.Read("api/server.py"), "Hello", "Good day", 1))
	r.untilServed(api, "Good day")
	r.untilPrinted("web:serve: unchanged")
	r.interrupt()
}

func TestTwoServicesAndAFormInATerminal(t *testing.T) {
	harness.Need(t, "tmux")
	p := withTasks(t, `
	...['left', 'right'].map((id) => ({ id, service: true, sources: [id], schema: z.object({ WORD: z.string() }), run: 'echo $$ >> pids; echo "$WORD $(cat ' + id + ')"; exec sleep 300' })),
	{ id: 'dev', dependencies: ['left', 'right'] }`)
	p.Write("left", "one")
	p.Write("right", "two")
	tmux := func(arguments ...string) string {
		command := exec.Command("tmux", append([]string{"-S", p.Dir + "/../tmux", "-f", os.DevNull}, arguments...)...)
		command.Dir, command.Env = p.Dir, p.Env
		screen, _ := command.Output()
		return string(screen)
	}
	see := func(text string) {
		t.Helper()
		if !harness.Eventually(func() bool { return strings.Contains(tmux("capture-pane", "-p"), text) }) {
			t.Fatalf("%q is not on the screen:\n%s", text, tmux("capture-pane", "-p"))
		}
	}
	tmux("new-session", "-d", "-x", "100", "-y", "60", "sh", "-c", "trap : INT; nopy --watch dev right.WORD=given --yes; echo status $?; sleep 300")
	t.Cleanup(func() { tmux("kill-server") })
	see("WORD")
	tmux("send-keys", "typed", "Enter")
	see("[left] typed one")
	see("[right] given two")
	p.Write("left", "three")
	see("[left] typed three") // with no second form
	tmux("send-keys", "C-c")
	see("status 130")
	expectGone(t, p.Read("pids"))
}
