package manual_test

import (
	"fmt"
	"io"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"nopy/test/harness"
)

func tasksAtATerminal(t *testing.T) *harness.Project {
	p := planning(t)
	p.Write(".nopyrc.json", `{"cubeDirs": ["cubes"], "hosts": ["@local"]}`)
	p.Write("nopyfile.mjs", `import { z } from 'zod';
		export default [
			{ id: 'ask', run: 'echo $$ > pid; test -t 0; test -t 2; printf "name? " >&2; read -r name < /dev/tty; echo "$name" >> log' },
			{ id: 'sleeps', run: 'trap "echo cleaned >> log; exit 0" INT; echo asleep >&2; while :; do sleep 0.05; done' },
			{ id: 'waits', run: 'sleep 0.1; echo waiting >&2; until test -e go; do sleep 0.02; done; echo went on >> log' },
			{ id: 'next', run: 'echo next >> log' },
			{ id: 'secret', secrets: ['S'], schema: z.object({ S: z.string() }), run: 'echo "is $S" >&2' },
			{ id: 'form', schema: z.object({ NEEDED: z.string(), QUIET: z.string().default('q') }), run: 'echo "$NEEDED $QUIET" >> log' },
			{ id: 'hosted', remote: true, dir: import.meta.dirname, run: 'echo hosted >> log' },
			{ id: 'both', dependencies: ['form', 'hosted'] },
		]`)
	return p
}

func TestATaskThatRunsAloneGetsTheTerminal(t *testing.T) {
	p := tasksAtATerminal(t)
	sitDown(p, "ask", "--jobs", "4").on("name? ", "ada"+enter).end(0)
	expectLog(p, "ada")
	screen := sitDown(p, "secret", "S=zq7zq8").end(0)
	expectShown(t, screen, "is ********")
}

func TestCtrlCEndsTheRunWhoeverHasTheTerminal(t *testing.T) {
	p := tasksAtATerminal(t)
	sitDown(p, "ask", "next").on("name? ", "").onceReading(p, ctrlC).end(130)
	sitDown(p, "sleeps", "next").on("asleep", ctrlC).end(130)
	expectLog(p, "cleaned")
}

func TestASecondCtrlCAtATaskEndsOnFailureToo(t *testing.T) {
	p := tasksAtATerminal(t)
	p.Write("nopyfile.mjs", `const asks = (id) => ({ id, run: 'echo $$ > pid; printf "$0? " >&2; read answer; echo $0 $answer >> log' });
		export default [{ ...asks('ask'), onFailure: [({ exec }) => exec('undo'), ({ exec }) => exec('alert')] }, asks('undo'), { id: 'alert', run: 'echo alert >> log' }]`)
	sitDown(p, "ask").on("ask? ", "").onceReading(p, ctrlC).on("undo? ", "yes"+enter).end(130)
	expectLog(p, "undo yes", "alert")
	sitDown(p, "ask").on("ask? ", "").onceReading(p, ctrlC).on("undo? ", "").onceReading(p, ctrlC).end(130)
	expectLog(p)
}

func TestCtrlZSuspendsATaskThatHasTheTerminal(t *testing.T) {
	p := tasksAtATerminal(t)
	shell := exec.Command("bash", "--norc", "-i")
	shell.Dir, shell.Env = p.Dir, append([]string{"PS1=ready>"}, p.Env...)
	s := sitDownTo(p, shell).on("ready>", "nopy ask next"+enter).on("name? ", "").onceReading(p, "\x1a").on("Stopped", "fg"+enter)
	s.on("fg", "").onceReading(p, "ada"+enter).on("next: changed", "exit"+enter).end(0)
	expectLog(p, "ada", "next")
}

func TestCtrlZSuspendsATaskThatHasNotAskedForTheTerminal(t *testing.T) {
	p := tasksAtATerminal(t)
	shell := exec.Command("bash", "--norc", "-i")
	shell.Dir, shell.Env = p.Dir, append([]string{"PS1=ready>"}, p.Env...)
	s := sitDownTo(p, shell).on("ready>", "nopy waits"+enter).on("waiting", "\x1a")
	s.on("Stopped", "touch go; sleep 0.5; echo paused >> log; fg"+enter).on("waits: changed", "exit"+enter).end(0)
	expectLog(p, "paused", "went on")
}

func TestATaskAsksOnlyForWhatIsRequired(t *testing.T) {
	p := tasksAtATerminal(t)
	sitDown(p, "form", "NEEDED=typed").end(0)
	screen := sitDown(p, "both").on("NEEDED", "x"+enter).on("Which hosts?", enter).on(agreement, yes).end(0)
	expectLog(p, "typed q", "x q", "hosted")
	if strings.Contains(screen, "QUIET") {
		t.Errorf("a form asked for a key that has a default:\n%s", screen)
	}
}

func TestConfirming(t *testing.T) {
	p := tasksAtATerminal(t)
	p.Write(".nopyrc.json", `{"groups": {"live": {"hosts": ["@local"], "confirm": true}}, "env": {"ZONE": "north"}}`)
	sitDown(p, "next").end(0)
	sitDown(p, "hosted", "--host", "@local").on(`hosted ZONE="north"`, "").on(agreement, enter).end(130)
	sitDown(p, "exec", "--host", "live", "--", "echo exec >> log").on("echo exec", "").on(agreement, "n"+enter).end(130)
	expectShown(t, sitDown(p, "hosted", "--host", "@local", "-D").end(1), "--yes")
	expectLog(p, "next")
	sitDown(p, "hosted", "--host", "@local").on(agreement, yes).end(0)
	sitDown(p, "-R").on(agreement, yes).end(0)
	sitDown(p, "-R", "--yes").end(0)
	expectLog(p, "hosted", "hosted", "hosted")
}

// onceReading presses keys when the task "ask" has the terminal.
func (s *sitting) onceReading(p *harness.Project, keys string) *sitting {
	s.t.Helper()
	if !harness.Eventually(func() bool {
		group, _ := unix.IoctlGetInt(int(s.keyboard.Fd()), unix.TIOCGPGRP)
		return fmt.Sprintln(group) == p.Read("pid")
	}) {
		s.t.Fatalf("the task never got the terminal:\n%s", s.shown())
	}
	_, err := io.WriteString(s.keyboard, keys)
	must(s.t, err)
	return s
}
