package main

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"nopy/internal/stamp"
)

// hostsAtOnce is what nopy and Ansible are told. A single pyinfra call chooses for itself.
const hostsAtOnce = "8"

// deployment is the work of bringing every cube of a catalogue to some hosts.
type deployment struct {
	catalogue
	hosts hosts
}

func newDeployment(w *workspace, cubes int, on hosts) deployment {
	return deployment{newCatalogue(w, "project", cubes, 3), on}
}

func (d deployment) onFirst(count int) deployment {
	d.hosts.names = d.hosts.names[:count]
	return d
}

// trial warms up with one cube on one host, which is enough for nopy to index the catalogue and find Python.
func (d deployment) trial(runners []*runner, targets ...target) trial {
	first := d.onFirst(1)
	first.cubes = d.cubes[:1]
	return trial{warmUps: []*runner{first.nopy()}, runners: runners, targets: targets}
}

func (d deployment) runner(name string, args ...string) *runner {
	r := d.command(name, func(string) error { return d.verify() }, args...)
	r.reset = d.emptyHosts
	return r
}

func (d deployment) nopy() *runner {
	args := []string{"nopy", "install", "-D"}
	for _, cube := range d.cubes {
		args = append(args, cube.name())
	}
	names := slices.Clone(d.hosts.names)
	if d.hosts.port != 0 {
		for i, name := range names {
			names[i] = d.hosts.spec(name)
		}
		args = append(args, "--ssh-key", d.hosts.keyFile)
	}
	if len(names) > 1 {
		args = append(args, "--parallel", hostsAtOnce)
	}
	return d.runner("nopy", append(args, "--host", strings.Join(names, ","))...)
}

// loop starts one pyinfra process for each host and cube, as the TypeScript nopy does.
func (d deployment) loop() *runner {
	script := []string{"set -e"}
	for _, host := range d.hosts.names {
		for _, cube := range d.cubes {
			script = append(script, shellescape.QuoteCommand(d.pyinfra(d.hosts.pyinfraTarget(host), cube)))
		}
	}
	d.w.write(d.path("loop.sh"), strings.Join(script, "\n")+"\n")
	return d.runner("the shell loop", "sh", "loop.sh")
}

func (d deployment) singleCall() *runner {
	inventory := d.path(fmt.Sprintf("inventory-%d.py", len(d.hosts.names)))
	d.w.write(inventory, "hosts = ['"+strings.Join(d.hosts.names, "', '")+"']\n")
	return d.runner("one pyinfra call", d.pyinfra(d.hosts.pyinfraTarget(inventory), d.cubes...)...)
}

const ansibleConfig = `[defaults]
inventory = inventory.ini
forks = %s
gathering = explicit
interpreter_python = /usr/bin/python3
remote_tmp = %s
remote_user = %s
remote_port = %d
private_key_file = %s
strategy_plugins = %s/ansible_mitogen/plugins/strategy

[ssh_connection]
pipelining = true
control_path = control-%%%%h
ssh_args = -F /dev/null -o ControlMaster=auto -o ControlPersist=60s -o UserKnownHostsFile=%s
`

func (d deployment) ansible() *runner { return d.playbook("Ansible", "linear") }

func (d deployment) mitogen() *runner { return d.playbook("Ansible with Mitogen", "mitogen_linear") }

func (d deployment) playbook(name, strategy string) *runner {
	playbook := fmt.Sprintf("- hosts: all\n  strategy: %s\n  vars: {base: %q}\n  tasks:\n", strategy, d.root()+"/{{ inventory_hostname }}")
	for _, cube := range d.cubes {
		playbook += strings.ReplaceAll(cube.fill(ansibleTasks), "<folder>", cube.folder())
	}
	d.w.write(d.path(strategy+".yml"), playbook)
	d.w.write(d.path("inventory.ini"), strings.Join(d.hosts.names, "\n")+"\n")
	d.w.write(d.path("ansible.cfg"), fmt.Sprintf(ansibleConfig,
		hostsAtOnce, d.w.path("ansible-tmp"), d.hosts.user, d.hosts.port, d.hosts.keyFile, d.w.tools.ansiblePackages(),
		d.w.path("home", ".ssh", "known_hosts")))
	d.w.closers = append(d.w.closers, func() {
		for _, host := range d.hosts.names {
			exit := exec.Command(d.w.tools["ssh"], "-F", os.DevNull, "-S", "control-"+host, "-O", "exit", host)
			exit.Dir = d.path()
			_ = exit.Run() // it may have timed out already
		}
	})
	return d.runner(name, "ansible-playbook", strategy+".yml")
}

// repeated returns the trial on hosts that are deployed already.
func (d deployment) repeated(t trial) trial {
	t.warmUps = []*runner{d.nopy()}
	for _, r := range t.runners {
		d.expectNoChange(r)
	}
	return t
}

func (d deployment) emptyHosts() error {
	err := os.RemoveAll(d.root())
	for _, host := range d.hosts.names {
		err = errors.Join(err, os.MkdirAll(filepath.Join(d.root(), host), 0o755))
	}
	return err
}

// expectNoChange has a runner start from deployed hosts, and fail if it touches a file.
func (d deployment) expectNoChange(r *runner) {
	var before []stamp.File
	r.reset = func() error {
		before = nil
		for path := range d.expected() {
			before = append(before, stamp.Take(path))
		}
		return d.verify()
	}
	r.verify = func(string) error {
		if at := slices.IndexFunc(before, func(f stamp.File) bool { return !f.Current() }); at >= 0 {
			return fmt.Errorf("%s was changed", before[at].Path)
		}
		return d.verify()
	}
}

func (d deployment) expected() map[string]string {
	want := map[string]string{}
	for _, host := range d.hosts.names {
		for _, cube := range d.cubes {
			for file, state := range cube.files() {
				want[filepath.Join(d.root(), host, file)] = state
			}
		}
	}
	return want
}

// verify holds every runner to the same files, contents and modes.
func (d deployment) verify() error {
	want := d.expected()
	err := filepath.WalkDir(d.root(), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == d.root() || filepath.Dir(path) == d.root() {
			return err
		}
		got, err := describe(path, entry)
		if err == nil && got != want[path] {
			err = fmt.Errorf("%s is %q, not %q", path, got, want[path])
		}
		delete(want, path)
		return err
	})
	if err == nil && len(want) > 0 {
		return fmt.Errorf("%s is missing", slices.Min(slices.Collect(maps.Keys(want))))
	}
	return err
}

func describe(path string, entry fs.DirEntry) (string, error) {
	info, err := entry.Info()
	if err != nil {
		return "", err
	}
	if info.IsDir() {
		return info.Mode().String(), nil
	}
	content, err := os.ReadFile(path)
	return info.Mode().String() + " " + string(content), err
}
