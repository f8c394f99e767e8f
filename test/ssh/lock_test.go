package ssh

import (
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"testing"
)

func lockedSite(t *testing.T, tasks string) *site {
	s, name := newSite(t, withAccount("/bin/bash")), "test-"+rand.Text()
	t.Cleanup(func() { os.RemoveAll("/tmp/nopy-lock-" + name) })
	s.Write(".nopyrc.json", fmt.Sprintf(`{"lock": %q}`, name))
	s.Write("nopyfile.mjs", "export default ["+tasks+"]")
	return s
}

func TestARunThatWaitedSeesWhatTheHolderDidToTheLogin(t *testing.T) {
	s := lockedSite(t, `{ id: 'hold', remote: true, run: 'echo >holding; until test -e go; do sleep 0.02; done; echo export ERA=new >>.bashrc' },
		{ id: 'note', remote: true, run: 'echo "${ERA-old}" >era' }`)
	_, finishHolder := s.start(s.on("hold")...)
	await(t, s.remote("holding"))
	waiter := s.Command(s.on("note", "--wait=1m")...)
	said, err := os.Create(s.Dir + "/said")
	must(t, err)
	defer said.Close()
	waiter.Stderr = said
	must(t, waiter.Start())
	eventually(t, "the wait", func() bool { return strings.Contains(s.Read("said"), "Waiting") })
	must(t, os.WriteFile(s.remote("go"), nil, 0o644))
	finishHolder(0)
	must(t, waiter.Wait())
	equal(t, "era", read(s.remote("era")), "new\n")
}

// That command travels with the start of the shell that runs it.
func TestStoppingEndsTheFirstCommandUnderALock(t *testing.T) {
	s := lockedSite(t, fmt.Sprintf(`{ id: 'long', remote: true, run: %q }, { id: 'short', remote: true, run: 'true' }`, stubborn))
	s.expectInterruptEndsAll(s.on("long")...)
	s.Run(0, s.on("short")...)
}
