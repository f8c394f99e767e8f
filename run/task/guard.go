package task

import (
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"
)

// guardName is the name under which a second nopy waits beside each service, to stop it if the first is killed.
const guardName = "nopy-guard"

// startGuard returns what ends the guard again. A service runs without one where nopy's file is gone.
func startGuard(session int) (dismiss func()) {
	self, _ := os.Executable() // starting it tells of an error
	guard := &exec.Cmd{Path: self, Args: []string{guardName, strconv.Itoa(session)}, Env: []string{}, Dir: "/", SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	if _, err := guard.StdinPipe(); err != nil || guard.Start() != nil {
		return func() {}
	}
	return func() {
		_ = guard.Process.Kill() // it is a child that has not been reaped
		_ = guard.Wait()
	}
}

// IsGuard reports whether this process was started as one.
func IsGuard() bool { return len(os.Args) == 2 && os.Args[0] == guardName }

// Guard stops the service's session once standard input ends, as it does with the nopy that holds it.
func Guard() {
	session, err := strconv.Atoi(os.Args[1])
	if err != nil || session <= 1 {
		return
	}
	_, _ = io.Copy(io.Discard, os.Stdin) // its end is all that counts
	signalSession(session, syscall.SIGTERM)
	for began := time.Now(); signalSession(session, 0); time.Sleep(100 * time.Millisecond) {
		if time.Since(began) > serviceGrace {
			signalSession(session, syscall.SIGKILL)
			return
		}
	}
}
