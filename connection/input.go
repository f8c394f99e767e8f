package connection

import (
	"os"
	"syscall"

	"github.com/creack/pty"
	"golang.org/x/term"
)

// openInput returns the two ends of the input of a shell on this machine, or of an ssh. That takes a remote terminal's size from its input.
func openInput(isLocal, terminal bool) (theirs, ours *os.File, err error) {
	switch {
	case terminal:
		if ours, theirs, err = pty.Open(); err == nil {
			_, err = term.MakeRaw(int(theirs.Fd()))
		}
		return theirs, ours, err
	case isLocal: // an attached command may open /dev/stdin, which fails for a socket
		return os.Pipe()
	}
	return openSocketPair()
}

// openSocketPair stands in for a pipe, which would wake its writer for each piece that ssh reads. That costs a quarter more CPU time.
func openSocketPair() (theirs, ours *os.File, err error) {
	syscall.ForkLock.RLock() // no child may inherit an end
	defer syscall.ForkLock.RUnlock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	syscall.CloseOnExec(pair[0])
	syscall.CloseOnExec(pair[1])
	_ = syscall.SetsockoptInt(pair[1], syscall.SOL_SOCKET, syscall.SO_SNDBUF, 1<<20) // a smaller buffer is only slower
	err = syscall.SetNonblock(pair[1], true)                                         // so that closing it ends a write
	return os.NewFile(uintptr(pair[0]), "input"), os.NewFile(uintptr(pair[1]), "input"), err
}
