package pipe

import (
	"context"
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// Feed copies a standard stream until that ends or the other side takes no more. It returns only an error of reading.
// Once the context has ended it reads nothing, so it never takes a key from whoever has the terminal next.
func Feed(ctx context.Context, to io.Writer, from *os.File) error {
	raw, err := from.SyscallConn()
	if err != nil {
		return err
	}
	var readErr error
	// Control keeps the descriptor from being closed, and its number from being used again, meanwhile.
	err = raw.Control(func(source uintptr) { readErr = feed(ctx, to, int(source)) })
	return errors.Join(err, readErr)
}

func feed(ctx context.Context, to io.Writer, source int) error {
	for buffer := make([]byte, 256<<10); ; {
		var readable unix.FdSet // on macOS, poll does not work on a terminal
		readable.Set(source)
		_, err := unix.Select(source+1, &readable, nil, nil, nil)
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
