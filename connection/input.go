package connection

import (
	"nopy/internal/pipe"
	"os"

	"github.com/creack/pty"
	"golang.org/x/term"
)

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
	// A pipe would wake its writer for each piece that ssh reads, which costs a quarter more CPU time.
	ours, theirs, err = pipe.SocketPair(1 << 20)
	return theirs, ours, err
}
