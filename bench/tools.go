package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// toolbox holds the absolute path of each program that rows may run.
type toolbox map[string]string

func findTools(nopy string) (toolbox, error) {
	tools := toolbox{}
	for name, program := range map[string]string{
		"nopy": nopy, "stub": filepath.Join(filepath.Dir(os.Args[0]), "stub"), "pyinfra": "", "ansible-playbook": "", "task": "", "just": "", "make": "", "ninja": "", "xargs": "", "ssh": "", "scp": "", "rsync": "", "sh": "",
	} {
		path, err := exec.LookPath(cmp.Or(program, name))
		if err == nil {
			tools[name], err = filepath.Abs(path)
		}
		if err != nil {
			return nil, fmt.Errorf("%w\nStart the benchmark with bench/run, which installs what it needs", err)
		}
	}
	return tools, nil
}

// ansiblePackages returns the folder of the Python packages that were installed with Ansible.
func (tools toolbox) ansiblePackages() string {
	script, _ := filepath.EvalSymlinks(tools["ansible-playbook"])
	found, _ := filepath.Glob(filepath.Join(script, "..", "..", "lib", "python*", "site-packages"))
	return cmp.Or(found...)
}

// versions pairs the name of each program with its version.
func (tools toolbox) versions() [][2]string {
	number := regexp.MustCompile(`\d+\.\d+[\w.+-]*`)
	home, _ := os.MkdirTemp("", "nopy-versions-") // Ansible writes there even for --version
	defer os.RemoveAll(home)
	var versions [][2]string
	add := func(name, program, flag string) {
		cmd := exec.Command(program, flag)
		cmd.Env = append(os.Environ(), "HOME="+home)
		ask := cmd.Output // warnings, with other numbers in them, go to standard error
		if name == "OpenSSH" {
			ask = cmd.CombinedOutput
		}
		out, _ := ask()
		versions = append(versions, [2]string{name, cmp.Or(string(number.Find(out)), "unknown")})
	}
	for _, name := range []string{"nopy", "pyinfra", "ansible-playbook", "task", "just", "make", "ninja", "rsync"} {
		add(name, tools[name], "--version")
	}
	script, _ := filepath.EvalSymlinks(tools["pyinfra"])
	add("Python", filepath.Join(filepath.Dir(script), "python"), "--version")
	if found, _ := filepath.Glob(filepath.Join(tools.ansiblePackages(), "mitogen-*.dist-info")); found != nil {
		versions = append(versions, [2]string{"Mitogen", number.FindString(strings.TrimSuffix(filepath.Base(found[0]), ".dist-info"))})
	}
	add("OpenSSH", tools["ssh"], "-V")
	return versions
}
