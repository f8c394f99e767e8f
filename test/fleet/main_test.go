// Package fleet tests nopy against several hosts: groups, parallel runs,
// checks, resuming, JSON results, secret sources and container images.
package fleet

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"nopy/test/harness"
	"nopy/test/sshd"
)

var equal, contains = harness.Equal, harness.Contains

func TestMain(m *testing.M) { harness.Main(m) }

func TestScripts(t *testing.T) { harness.RunScripts(t) }

// prelude lets deploy scripts tell a test, and each other, how far they are.
const prelude = `import os, sys, time
from pyinfra import host
from pyinfra.facts.server import Command
from pyinfra.operations import files, python, server
WORK = os.environ["WORK"]
def note(*words):
    with open(WORK + "/log", "a") as log:
        log.write(" ".join(map(str, words)) + "\n")
def wait_for(text, times=1, file="log"):
    while open(os.path.join(WORK, file)).read().count(text) < times:
        time.sleep(0.01)
`

// fleet is a project with a server that answers at several addresses.
type fleet struct {
	*harness.Project
	server *sshd.Server
}

func newFleet(t *testing.T, options sshd.Options) fleet {
	t.Helper()
	t.Parallel()
	harness.Need(t, "pyinfra")
	f := fleet{harness.NewProject(t), harness.StartServer(t, t.TempDir(), options)}
	t.Cleanup(f.server.Stop)
	f.Env = append(f.Env, "WORK="+f.Dir)
	f.Write("log", "")
	return f
}

func (f fleet) cube(id, properties, script string) { f.Cube(id, properties, prelude+script+"\n") }

// everywhere adds the flags that deploy to every address.
func (f fleet) everywhere(arguments ...string) []string {
	for i := range f.server.Addresses {
		arguments = append(arguments, "--host", f.server.Host(i))
	}
	return append(arguments, "--ssh-key", f.server.KeyFile)
}

func (f fleet) knownHosts() string { return filepath.Join("..", ".home", ".ssh", "known_hosts") }

func (f fleet) note(line string) {
	log, err := os.OpenFile(filepath.Join(f.Dir, "log"), os.O_APPEND|os.O_WRONLY, 0)
	if err == nil {
		defer log.Close()
		_, err = log.WriteString(line + "\n")
	}
	if err != nil {
		f.T.Fatal(err)
	}
}

// start runs nopy in the background, with its two streams in the files stdout and stderr.
func (f fleet) start(arguments ...string) *exec.Cmd {
	f.T.Helper()
	command := exec.Command("sh", append([]string{"-c", `exec nopy "$@" >stdout 2>stderr`, "sh"}, arguments...)...)
	command.Dir, command.Env = f.Dir, f.Env
	if err := command.Start(); err != nil {
		f.T.Fatal(err)
	}
	f.T.Cleanup(func() { _ = command.Process.Kill() })
	return command
}

func (f fleet) await(file, text string, times int) {
	f.T.Helper()
	eventually(f.T, text, func() (string, bool) {
		return f.Read(file) + f.Read("stderr"), strings.Count(f.Read(file), text) >= times
	})
}

func eventually(t *testing.T, what string, look func() (seen string, there bool)) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		seen, there := look()
		if there {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %q; saw:\n%s", what, seen)
		}
	}
}

// statuses returns the statuses of a JSON result, in plan order.
func statuses(document string) string { return words(document, "results.#.status") }

func words(document, path string) string {
	var found []string
	for _, item := range gjson.Get(document, path).Array() {
		found = append(found, item.String())
	}
	return strings.Join(found, " ")
}
