package pipe

import (
	"os"
	"syscall"
)

// SocketPair returns two connected sockets that no child inherits by accident. Ours is non-blocking, so that
// closing it ends a read or a write. A sendBuffer above zero asks for that many bytes each way.
func SocketPair(sendBuffer int) (ours, theirs *os.File, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	syscall.CloseOnExec(pair[0])
	syscall.CloseOnExec(pair[1])
	if sendBuffer > 0 {
		for _, end := range pair {
			_ = syscall.SetsockoptInt(end, syscall.SOL_SOCKET, syscall.SO_SNDBUF, sendBuffer) // a smaller buffer is only slower
		}
	}
	err = syscall.SetNonblock(pair[0], true)
	return os.NewFile(uintptr(pair[0]), "socket"), os.NewFile(uintptr(pair[1]), "socket"), err
}

// CloseAll closes files, of which any may be nil.
func CloseAll(files ...*os.File) {
	for _, file := range files {
		file.Close()
	}
}
