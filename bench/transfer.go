package main

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

// script is a project of one cube, for work that the generated catalogue does not cover.
type script struct {
	w     *workspace
	name  string
	hosts hosts
}

func newScript(w *workspace, name string, on hosts, text string) script {
	w.write(w.path("project", ".nopyrc.json"), `{"cubeDirs": ["cubes"]}`)
	w.write(w.path("project", "cubes", name, "manifest.mjs"), "export default { name: '"+name+"' };\n")
	w.write(w.path("project", "cubes", name, "deploy.py"), "from pyinfra.operations import apt, files, server, systemd\n"+text+"\n")
	return script{w, name, on}
}

func (s script) runner(name string, reset, verify func() error, args ...string) *runner {
	return &runner{name: name + ", " + s.name, dir: s.w.path("project"), args: args, reset: reset, verify: func(string) error { return verify() }}
}

func (s script) nopy(reset, verify func() error) *runner {
	return s.runner("nopy", reset, verify, "nopy", "install", "-D", s.name, "--host", s.hosts.spec(s.hosts.names[0]), "--ssh-key", s.hosts.keyFile)
}

func (s script) pyinfra(reset, verify func() error) *runner {
	return s.runner("pyinfra", reset, verify, append(append([]string{"pyinfra"}, s.hosts.pyinfraTarget(s.hosts.names[0])...), "-y", "cubes/"+s.name+"/deploy.py")...)
}

// twice returns a runner and its repeat, which finds the work done.
func twice(first *runner) []*runner {
	again := *first
	again.name, again.reset = first.name+", repeat", nil
	return []*runner{first, &again}
}

// versus sets nopy's first deploy and repeat against pyinfra's.
func (s script) versus(t trial, reset, verify func() error) trial {
	nopy, plain := twice(s.nopy(reset, verify)), twice(s.pyinfra(reset, verify))
	t.runners = append(append(t.runners, nopy...), plain...)
	t.targets = append(t.targets, faster(nopy[0], plain[0], noTarget), faster(nopy[1], plain[1], noTarget))
	return t
}

func succeeds(program string, args ...string) func() error {
	return func() error {
		if output, err := exec.Command(program, args...).CombinedOutput(); err != nil {
			return fmt.Errorf("%s %s: %w: %.500s", program, strings.Join(args, " "), err, output)
		}
		return nil
	}
}

func syncFiles(roundTrip time.Duration) func(*workspace) trial {
	return func(w *workspace) trial {
		source, copied := w.path("source"), w.path("copied")
		for n := range w.size(500, 10) {
			w.write(fmt.Sprintf("%s/folder%d/file%d", source, n%10, n), strings.Repeat(fmt.Sprintln("line of file", n), 100))
		}
		s := newScript(w, "sync", w.sshHosts(1, roundTrip), fmt.Sprintf("files.sync(src=%q, dest=%q, _sudo=True)", source, copied))
		reset, verify := succeeds("sudo", "-n", "rm", "-rf", copied), succeeds("diff", "-r", source, copied)
		if roundTrip > 0 { // pyinfra would take a quarter of an hour
			return trial{runners: twice(s.nopy(reset, verify))}
		}
		return s.versus(trial{}, reset, verify)
	}
}

func upload(roundTrip time.Duration, factor float64) func(*workspace) trial {
	return func(w *workspace) trial {
		source, copied, content := w.path("source"), w.path("copied"), make([]byte, w.size(200, 2)*1e6)
		_, _ = rand.Read(content) // it cannot fail
		w.note(os.WriteFile(source, content, 0o644))
		on := w.sshHosts(1, roundTrip)
		reset, verify := func() error { return os.RemoveAll(copied) }, succeeds("cmp", source, copied)
		plain := newScript(w, "upload", on, fmt.Sprintf("files.put(src=%q, dest=%q)", source, copied))
		sudo := newScript(w, "upload-with-sudo", on, fmt.Sprintf("files.put(src=%q, dest=%q, _sudo=True)", source, copied))
		scp := plain.runner("scp", reset, verify, "scp", "-i", on.keyFile, "-P", fmt.Sprint(on.port),
			"-o", "UserKnownHostsFile="+w.path("home", ".ssh", "known_hosts"), source, on.user+"@"+on.names[0]+":"+copied)
		t := trial{runners: []*runner{plain.nopy(reset, verify), sudo.nopy(reset, verify), scp}}
		for _, nopy := range t.runners[:2] {
			t.targets = append(t.targets, faster(nopy, scp, factor))
		}
		return t
	}
}
