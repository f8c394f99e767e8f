package pyinfra

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nopy/test/harness"
)

// desk is a project on a machine whose PATH starts with the project's bin. It has no package index:
// a stand-in for Python makes each environment out of links to the tests' own pyinfra.
type desk struct {
	*harness.Project
	// real is the folder of that pyinfra and its Python.
	real string
}

func newDesk(t *testing.T) desk {
	t.Helper()
	t.Parallel()
	program, err := filepath.EvalSymlinks(pinnedPyinfra(t))
	must(t, err)
	d := desk{harness.NewProject(t), filepath.Dir(program)}
	for _, name := range []string{"sh", "mkdir", "cp", "ln", "od", "tr", "env"} {
		d.link("tools/"+name, strings.TrimSpace(run(d.Project, "which", name)))
	}
	d.Env = append(d.Env, "PATH="+d.Dir+"/bin:"+d.Dir+"/tools")
	d.Cube("a", "", "import sys\nprint('run by', sys.executable)\n")
	d.script("in-venv", `[ "$2" = pip ] || PYTHONPATH= exec `+d.real+`/python "$@"`)
	return d
}

func (d desk) script(name, text string) {
	d.Write(name, "#!/bin/sh\n"+text+"\n")
	must(d.T, os.Chmod(filepath.Join(d.Dir, name), 0o755))
}

func (d desk) link(name, target string) {
	path := filepath.Join(d.Dir, name)
	must(d.T, os.MkdirAll(filepath.Dir(path), 0o755))
	must(d.T, os.Symlink(target, path))
}

// python puts a stand-in on PATH, which notes its name in the file "chosen" when it makes an environment.
func (d desk) python(name, version string) {
	d.script("bin/"+name, fmt.Sprintf(`[ "$2" = venv ] || { echo "%s $0"; exit; }
		echo %s >%s/chosen; mkdir "$3/bin"; cp %[3]s/in-venv "$3/bin/python"; ln -s %s/pyinfra "$3/bin"`, version, name, d.Dir, d.real))
}

// pyinfraOnPath puts the real pyinfra on PATH, with a Python that finds the files in the folder "site" first.
func (d desk) pyinfraOnPath(site map[string]string) {
	d.script("own/python", `PYTHONPATH=`+d.Dir+`/site exec `+d.real+`/python "$@"`)
	d.Write("own/pyinfra", "#!"+d.Dir+"/own/python\n")
	must(d.T, os.Chmod(d.Dir+"/own/pyinfra", 0o755))
	d.link("bin/pyinfra", d.Dir+"/own/pyinfra")
	for name, text := range site {
		d.Write("site/"+name, text)
	}
}

func release(version string) map[string]string {
	return map[string]string{
		"pyinfra-" + version + ".dist-info/METADATA":         "Name: pyinfra\nVersion: " + version + "\n",
		"pyinfra-" + version + ".dist-info/entry_points.txt": "[console_scripts]\npyinfra = pyinfra_cli.main:main\n",
	}
}

func TestUnsuitablePyinfraGivesWayToThePinnedOne(t *testing.T) {
	t.Parallel()
	for reason, site := range map[string]map[string]string{
		"is pyinfra 2.9.2, and nopy is tested with 3.1.1 to 3.10.x": release("2.9.2"),
		"is pyinfra 3.1,":      release("3.1"),
		"is pyinfra 3.11.0b1,": release("3.11.0b1"),
		"is pyinfra 4.0,":      release("4.0"),
		"does not load: ModuleNotFoundError: No module named 'gevent": {"gevent.py": `raise ModuleNotFoundError("No module named 'gevent'")`},
		"does not load: ModuleNotFoundError: import of paramiko":      {"sitecustomize.py": "import sys; sys.modules['paramiko'] = None"},
		"runs on Python 3.9.18, and nopy needs 3.10":                  {"sitecustomize.py": "import platform; platform.python_version = lambda: '3.9.18'"},
		"does not start as pyinfra 3: no such version":                nil,
	} {
		t.Run(reason, func(t *testing.T) {
			d := newDesk(t)
			d.python("python3", "3.12.1")
			if site == nil {
				d.script("bin/pyinfra", "echo no such version >&2; exit 127")
			} else {
				d.pyinfraOnPath(site)
			}
			first := d.Run(0, "a", "--host", "@local")
			equal(t, "mentions in the first run", fmt.Sprint(strings.Count(first.Stderr, "bin/pyinfra "+reason)), "1")
			second := d.Run(0, "a", "--host", "@local")
			if said := first.Stderr + second.Stderr; strings.Count(said, "own pyinfra") != 1 || strings.Contains(said, "Traceback") || strings.Contains(said, "No pyinfra") {
				t.Errorf("the two runs say:\n%s", said)
			}
			contains(t, d.Run(0, "doctor").Stdout, "bin/pyinfra "+reason, "nopy's own copy")
			run(d.Project, "sh", "-c", d.Run(0, "a", "--host", "@local", "-P").Stdout)
		})
	}
}

func TestPyinfraOnPathIsExaminedAgainAfterAnUpgrade(t *testing.T) {
	d := newDesk(t)
	d.python("python3", "3.12.1")
	d.Run(0, "doctor", "--install")
	d.pyinfraOnPath(release("3.10.7"))
	contains(t, d.Run(0, "doctor").Stdout, "3.10.7, from PATH")

	must(t, os.RemoveAll(d.Dir+"/site/pyinfra-3.10.7.dist-info"))
	for name, text := range release("3.11") {
		d.Write("site/"+name, text)
	}
	contains(t, d.Run(0, "a", "--host", "@local").Stderr, "Using nopy's own pyinfra: "+d.Dir+"/bin/pyinfra is pyinfra 3.11,")

	must(t, os.RemoveAll(d.Dir+"/site/pyinfra-3.11.dist-info"))
	contains(t, d.Run(0, "doctor").Stdout, "from PATH")
}

func TestPinnedCopyIsSetUpWithAnySuitablePython(t *testing.T) {
	d := newDesk(t)
	d.python("python3", "3.9.18")
	d.script("bin/python3.12", "exit 1")
	d.python("python3.13-config", "3.13.0")
	contains(t, d.Run(1, "a", "--host", "@local").Stderr, "bin/python3 is 3.9.18", "bin/python3.12 does not start, or lacks venv", "it needs uv, or Python 3.10")

	d.python("python3.13", "3.13.0")
	d.Run(0, "a", "--host", "@local")
	equal(t, "the Python", d.Read("chosen"), "python3.13\n")
}
