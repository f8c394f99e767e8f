package pipe

import (
	"context"
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// Feed copies a file until that or the context ends, or the other side takes no more. It returns only an error of reading.
// It never waits in a read, which would take the next key from whoever reads the terminal after it.
func Feed(ctx context.Context, to io.Writer, from *os.File) error {
	ended, end, err := os.Pipe()
	if err != nil {
		return err
	}
	defer ended.Close()
	defer end.Close()
	defer context.AfterFunc(ctx, func() { end.Close() })()
	source, alarm := int(from.Fd()), int(ended.Fd())
	for buffer := make([]byte, 256<<10); ; {
		var readable unix.FdSet // on macOS, poll does not work on a terminal
		readable.Set(source)
		readable.Set(alarm)
		_, err := unix.Select(max(source, alarm)+1, &readable, nil, nil, nil)
		n := 0
		if err == nil && ctx.Err() == nil {
			n, err = unix.Read(source, buffer)
		}
		switch {
		case errors.Is(err, unix.EINTR) || errors.Is(err, unix.EAGAIN):
		case err != nil || n == 0:
			return err
		default:
			if _, err := to.Write(buffer[:n]); err != nil {
				return nil //nolint:nilerr // a command need not read all its input
			}
		}
	}
}
