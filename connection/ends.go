package connection

import (
	"os"

	"github.com/creack/pty"
	"golang.org/x/term"

	"nopy/internal/pipe"
)

// socketBuffer lets ssh and nopy each work on while the other is busy. A pipe would wake
// its writer for each piece that is read, which costs a quarter more CPU time.
const socketBuffer = 1 << 20

// openInput returns the two ends of the input of a local shell or of ssh. For a remote terminal
// the input is a pseudo-terminal too, since ssh takes the size from it.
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
	ours, theirs, err = pipe.SocketPair(socketBuffer)
	return theirs, ours, err
}

// openOutput returns the two ends of the standard output of a local shell or of ssh.
func openOutput(isLocal bool) (ours, theirs *os.File, err error) {
	if isLocal { // for /dev/stdout
		return os.Pipe()
	}
	return pipe.SocketPair(socketBuffer)
}
