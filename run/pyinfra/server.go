// Package pyinfra runs steps through the real pyinfra. One Python process
// imports it and forks workers (worker/), so a step starts in
// milliseconds and is as isolated as a process of its own. Values travel over
// a socket, never in arguments, the environment or a file.
package pyinfra

import (
	"context"
	"embed"
	"errors"
	"io/fs"
	"nopy/internal/pipe"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

//go:embed worker/*.py
var workerFiles embed.FS

// startWorker has the collector off, since imports make no garbage worth the search.
const startWorker = "import gc; gc.disable(); import nopy_imports, nopy_worker"

func (m Machine) unpackWorker() (string, error) {
	files, _ := fs.Sub(workerFiles, "worker") // the name is valid
	return m.Cache.Unpack("worker", files)
}

// Server starts the processes that run steps.
type Server struct {
	machine      Machine
	installation *Installation
	scripts      string
	stdin        *os.File
	// Every worker holds lifeline, and kills itself when held closes: at the latest when nopy dies.
	lifeline, held *os.File
	requests       *os.File
	forking        atomic.Bool
	pool           workerPool
	// announce waits for the first step, since the server may start while a form is open.
	announce sync.Once
	// life ends the workers that are still importing, and so not yet watching the lifeline.
	life    context.Context
	kill    context.CancelFunc
	workers sync.WaitGroup
}

// Start begins to import pyinfra in the background. Steps read stdin.
func (m Machine) Start(installation *Installation, stdin *os.File) (server *Server, err error) {
	server = &Server{machine: m, installation: installation, stdin: stdin}
	if server.scripts, err = m.unpackWorker(); err != nil {
		return nil, err
	}
	if server.lifeline, server.held, err = os.Pipe(); err != nil {
		return nil, err
	}
	server.life, server.kill = context.WithCancel(context.Background())
	// System libraries of macOS crash in a process that forked without exec.
	if runtime.GOOS == "darwin" || slices.Contains(m.Env, "NOPY_NO_FORK=1") {
		return server, nil
	}
	ours, theirs, err := pipe.SocketPair(0)
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	server.requests = ours
	server.forking.Store(server.spawn(theirs, nil) == nil)
	return server, nil
}

// Close ends the server and any step that still runs.
func (s *Server) Close() {
	s.pool.close()
	s.requests.Close()
	s.held.Close()
	s.lifeline.Close()
	s.kill()
	s.workers.Wait()
}

// spawn starts a worker in a session of its own: only nopy decides which signals reach it.
func (s *Server) spawn(socket, output *os.File, flags ...string) error {
	arguments := append(s.installation.arguments(startWorker, s.scripts), flags...)
	command := s.machine.command(s.life, s.installation.Python, arguments...)
	command.Stdin, command.ExtraFiles, command.SysProcAttr = s.stdin, []*os.File{s.lifeline, socket}, &syscall.SysProcAttr{Setsid: true}
	if output != nil {
		command.Stdout, command.Stderr = output, output
	}
	err := command.Start()
	if err == nil {
		s.workers.Go(func() { _ = command.Wait() }) // results come over its channel
	}
	return err
}

// launch hands a step's channel and output to the process that reads requests, or else to a new interpreter.
// A request that cannot be taken shows as a channel that closes before a worker has greeted.
func (s *Server) launch(channel, output, requests *os.File) error {
	if requests == nil {
		return s.spawn(channel, output, "--once")
	}
	request := []byte{0}
	if s.pool.reuses() {
		request[0] = 1
	}
	raw, err := requests.SyscallConn()
	if err != nil {
		return err
	}
	rights := unix.UnixRights(int(channel.Fd()), int(output.Fd()))
	var sendErr error
	err = raw.Write(func(socket uintptr) bool {
		sendErr = unix.Sendmsg(int(socket), request, rights, nil, 0)
		return !errors.Is(sendErr, unix.EAGAIN)
	})
	if errors.Is(sendErr, unix.EPIPE) || errors.Is(sendErr, unix.ECONNRESET) || errors.Is(sendErr, unix.ENOTCONN) {
		return nil
	}
	return errors.Join(err, sendErr)
}
