package ssh

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// newLongSite has a task and a cube that run a stubborn command, and a task that lists those of its processes that are left.
func newLongSite(t *testing.T, locked bool) *site {
	s := lockedSite(t, fmt.Sprintf(`{ id: 'task', remote: true, run: %q },
		{ id: 'next', remote: true, run: 'for pid in $(cat pids); do grep -sv ") Z " /proc/$pid/stat || :; done >left' }`, stubborn))
	config := strings.Replace(s.Read(".nopyrc.json"), "{", `{"cubeDirs": ["cubes"], `, 1)
	if !locked {
		config = `{"cubeDirs": ["cubes"]}`
	}
	s.Write(".nopyrc.json", config)
	s.Env = append(s.Env, "NOPY_SUDO_PASSWORD="+password)
	s.cube("cube", fmt.Sprintf(`server.shell(%q, _sudo=True)`, stubborn))
	t.Cleanup(func() {
		for _, pid := range strings.Fields(read(s.remote("pids"))) {
			if running(pid) {
				_ = exec.Command("kill", "-KILL", pid).Run()
			}
		}
	})
	return s
}

func TestAfterALostLinkANewLoginEndsTheCommand(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"task", "cube", "task locked", "cube locked"} {
		t.Run(name, func(t *testing.T) {
			step, _, locked := strings.Cut(name, " ")
			s := newLongSite(t, locked)
			arguments, link := s.through(0, step, "next", "-c")
			_, finish := s.start(arguments...)
			await(t, s.remote("pids"))
			link.Cut()
			results := finish(1)
			equal(t, "statuses", words(results, "results.#.status"), "failed changed")
			contains(t, words(results, "results.0.reason"), "lost the connection")
			if strings.Contains(results, "still be running") {
				t.Error(results)
			}
			equal(t, "processes left for the next step", read(s.remote("left")), "")
			s.Run(0, s.on("next", "--wait=30s")...)
		})
	}
}

func TestAHostThatStaysLostTakesNoFurtherStepAndKeepsItsLock(t *testing.T) {
	t.Parallel()
	for _, step := range []string{"task", "cube"} {
		t.Run(step, func(t *testing.T) {
			s := newLongSite(t, true)
			arguments, link := s.through(0, step, "next", "-c")
			_, finish := s.start(arguments...)
			await(t, s.remote("pids"))
			link.Stop()
			results := finish(1)
			equal(t, "statuses", words(results, "results.#.status"), "failed skipped")
			contains(t, words(results, "results.0.reason"), "lost the connection", "the command may still be running on the host")
			contains(t, s.Run(1, s.on("next")...).Stderr, "is locked", "whose command runs there as process")
		})
	}
}

func TestACommandThatCountsOnLosingTheLinkIsLeftToItsWork(t *testing.T) {
	s := newLongSite(t, true)
	s.cube("cube", `server.shell("echo >started; until test -e go || ! test -e started; do sleep 0.02; done; echo >done", _success_exit_codes=[0, -1])
server.shell("true")`)
	arguments, link := s.through(0, "cube")
	_, finish := s.start(arguments...)
	await(t, s.remote("started"))
	link.Cut()
	finish(0)
	must(t, os.WriteFile(s.remote("go"), nil, 0o644))
	await(t, s.remote("done"))
}
