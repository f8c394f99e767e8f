package tasks

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"nopy/test/harness"
)

func TestCtrlCEndsALookAtTheSources(t *testing.T) {
	p := withTasks(t, `{ id: 'first', run: 'echo > ready' }, { id: 'build', dependencies: ['first'], sources: ['src'], run: 'echo built > log' }`)
	p.Write("src/huge", "")
	harness.Must(t, os.Truncate(filepath.Join(p.Dir, "src/huge"), 8<<40)) // it takes no room, and hours to read
	command := startInGroup(p, "build")
	time.Sleep(200 * time.Millisecond) // so that the reading has begun
	harness.Must(t, syscall.Kill(-command.Process.Pid, syscall.SIGINT))
	defer time.AfterFunc(time.Minute, func() { _ = command.Process.Kill() }).Stop()
	expectStatus(t, command, 130)
	harness.Equal(t, "the log", p.Read("log"), "")
}
