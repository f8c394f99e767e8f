package recovery

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"nopy/test/harness"
	"nopy/test/sshd"
)

var must, equal, contains = harness.Must, harness.Equal, harness.Contains

// fleet is a project whose hosts each have a server, a home and a link of their own.
type fleet struct {
	*harness.Project
	lock    string
	servers map[string]*sshd.Server
	links   map[string]*sshd.Proxy
}

// newFleet writes a config with a lock and the further members that are given.
func newFleet(t *testing.T, members string, names ...string) *fleet {
	t.Helper()
	t.Parallel()
	f := &fleet{Project: harness.NewProject(t), lock: "test-" + rand.Text(), servers: map[string]*sshd.Server{}, links: map[string]*sshd.Proxy{}}
	t.Cleanup(func() { os.RemoveAll("/tmp/nopy-lock-" + f.lock) })
	var config strings.Builder
	for _, name := range names {
		server := harness.StartServer(t, t.TempDir(), sshd.Options{})
		t.Cleanup(server.Stop)
		link, err := server.Proxy(0)
		must(t, err)
		t.Cleanup(link.Stop)
		f.servers[name], f.links[name] = server, link
		// This key exchange takes a tenth of the default's time.
		fmt.Fprintf(&config, "Host %s\nHostName 127.0.0.1\nPort %d\nUser %s\nIdentityFile %q\nKexAlgorithms ecdh-sha2-nistp256\n", name, link.Port, server.User, server.KeyFile)
	}
	f.Write("../.home/.ssh/config", config.String())
	f.Write(".nopyrc.json", fmt.Sprintf(`{"lock": %q, "hosts": ["%s"] %s}`, f.lock, strings.Join(names, `", "`), members))
	return f
}

func (f *fleet) path(name string) string { return filepath.Join(f.Dir, name) }

func (f *fleet) await(name string) {
	f.T.Helper()
	if !harness.Eventually(func() bool { return f.Read(name) != "" }) {
		f.T.Fatalf("waited in vain for %s\n%s", name, f.Read("said"))
	}
}

// start runs nopy in the background, with what it says going to the file said.
func (f *fleet) start(arguments ...string) *exec.Cmd {
	said, err := os.Create(f.path("said"))
	must(f.T, err)
	defer said.Close()
	command := f.Command(arguments...)
	command.Stdout, command.Stderr = said, said
	must(f.T, command.Start())
	f.T.Cleanup(func() { _ = command.Process.Kill() })
	return command
}

func (f *fleet) finish(command *exec.Cmd, status int) {
	f.T.Helper()
	_ = command.Wait()
	if command.ProcessState.ExitCode() != status {
		f.T.Fatalf("%s, want %d\n%s", command.ProcessState, status, f.Read("said"))
	}
}

// status returns a part of the document of `nopy status`, as compact JSON.
func (f *fleet) status(path string, arguments ...string) string {
	f.T.Helper()
	return gjson.Get(f.Run(0, append([]string{"status", "--json"}, arguments...)...).Stdout, path+"|@ugly").Raw
}
