package operating

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"nopy/test/harness"
)

// failingRun leaves a run that has finished its first step, and whose second now succeeds. It returns the run's id.
func (l locking) failingRun(arguments ...string) string {
	l.T.Helper()
	l.Run(1, arguments...)
	l.Write("mended", "")
	l.Write("log", "")
	runs, err := filepath.Glob(l.Dir + "/.nopy/runs/1-*")
	harness.Must(l.T, err)
	return filepath.Base(runs[0])
}

// waiting starts a run, and returns when it waits for the lock. said returns its standard error so far.
func (l locking) waiting(arguments ...string) (command *exec.Cmd, said func() string) {
	l.T.Helper()
	file, err := os.CreateTemp(l.T.TempDir(), "")
	harness.Must(l.T, err)
	defer file.Close()
	command = l.Command(append(arguments, "--wait", "1m")...)
	command.Stderr = file
	harness.Must(l.T, command.Start())
	said = func() string {
		text, _ := os.ReadFile(file.Name())
		return string(text)
	}
	if !harness.Eventually(func() bool { return strings.Contains(said(), "Waiting") }) {
		l.T.Fatal("it never waited: ", said())
	}
	return command, said
}

func TestTwoResumesThatWaitDoEachStepOnce(t *testing.T) {
	l := newLocking(t)
	id := l.failingRun("note", "fragile", "--host", "@local")
	l.hold("hold", "--host", "@local")
	first, firstSaid := l.waiting("--resume", "-H", id)
	second, secondSaid := l.waiting("--resume", "-H", id)
	l.Write("go", "")
	harness.Must(t, first.Wait())
	harness.Must(t, second.Wait())
	harness.Equal(t, "what ran", l.Read("log"), "fragile\n")
	harness.Contains(t, firstSaid()+secondSaid(), "resumed meanwhile", "nothing is left")
}

func TestResumesAtOnceDoEachStepOnceWithoutALock(t *testing.T) {
	l := newLocking(t)
	l.Write(".nopyrc.json", "{}")
	l.failingRun("note", "fragile", "--host", "@local")
	var resumes []*exec.Cmd
	for range 6 {
		resumes = append(resumes, l.Command("--resume"))
		harness.Must(t, resumes[len(resumes)-1].Start())
	}
	for _, resume := range resumes {
		_ = resume.Wait() // one that finds the run going on is refused
	}
	harness.Equal(t, "what ran", l.Read("log"), "fragile\n")
}

func TestAResumeIsOvertakenWhileItWaits(t *testing.T) {
	for _, forced := range []bool{false, true} {
		t.Run(map[bool]string{false: "plain", true: "forced"}[forced], func(t *testing.T) {
			l := newLocking(t)
			arguments := []string{"--resume", "-H", l.failingRun("note", "fragile", "--host", "@local")}
			if forced {
				arguments = append(arguments, "--force")
			}
			l.hold("hold", "note", "--host", "@local")
			resume, said := l.waiting(arguments...)
			l.Write("go", "")
			if err := resume.Wait(); (err == nil) != forced {
				t.Fatal(err, said())
			}
			if forced {
				harness.Equal(t, "what ran", l.Read("log"), "note\nnote\nfragile\n")
				return
			}
			harness.Equal(t, "what ran", l.Read("log"), "note\n")
			harness.Contains(t, said(), "is overtaken", "has deployed note to @local")
		})
	}
}

// The cube has finished on the first host, which the resume has therefore not locked.
func TestAResumeSeesWhatWasEditedWhileItWaited(t *testing.T) {
	l := newLocking(t)
	l.Cube("last", "", "from pyinfra import host\nimport os\nassert host.name == '@local' or os.path.exists('../../mended')")
	id := l.failingRun("cube", "last", "--host", "@local,"+l.server.Host(0))
	l.hold("hold", "--host", l.server.Host(0))
	resume, said := l.waiting("--resume", "-H", id)
	l.Write("cubes/cube/template", "new")
	l.Write("go", "")
	harness.Must(t, resume.Wait())
	harness.Contains(t, said(), "3 steps done, 1 to run", "1 step done, 3 to run")
	harness.Contains(t, l.Read("log"), "cube @local", "cube 127.0.0.1")
}
