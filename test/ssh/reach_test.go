package ssh

import (
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"nopy/test/sshd"
)

// gate is a port in front of the site's server that mistreats some connections, and passes the others on.
type gate struct {
	host string
	// toDrop counts down the connections to mistreat, and seen counts them all.
	toDrop, seen atomic.Int32
}

type mistreatment func(client *net.TCPConn, server net.Conn)

func (s *site) gate(mistreat mistreatment) *gate {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(s.T, err)
	s.T.Cleanup(func() { listener.Close() })
	g := &gate{host: s.server.User + "@" + listener.Addr().String()}
	serve := func(client *net.TCPConn) {
		defer client.Close()
		server, err := net.Dial("tcp", s.server.Addr(0))
		if err != nil {
			return
		}
		defer server.Close()
		g.seen.Add(1)
		if g.toDrop.Add(-1) >= 0 {
			mistreat(client, server)
			return
		}
		go func() { _, _ = io.Copy(client, server) }()
		_, _ = io.Copy(server, client)
	}
	go func() {
		for client, err := listener.AcceptTCP(); err == nil; client, err = listener.AcceptTCP() {
			go serve(client)
		}
	}()
	return g
}

// run has the gate drop the first connections, and returns all that nopy printed.
func (g *gate) run(s *site, drops, status, connections int, arguments ...string) string {
	s.T.Helper()
	g.toDrop.Store(int32(drops))
	g.seen.Store(0)
	result := s.Run(status, append([]string{arguments[0], "--host", g.host, "--ssh-key", s.server.KeyFile}, arguments[1:]...)...)
	equal(s.T, fmt.Sprint("connections of ", arguments), fmt.Sprint(g.seen.Load()), fmt.Sprint(connections))
	return result.Stdout + result.Stderr
}

// closeGently says its words and then reads on, since unread input would turn the close into a reset.
func closeGently(words string) mistreatment {
	return func(client *net.TCPConn, _ net.Conn) {
		_, _ = io.WriteString(client, words)
		_ = client.CloseWrite()
		_, _ = io.Copy(io.Discard, client)
	}
}

func reset(words string) mistreatment {
	return func(client *net.TCPConn, _ net.Conn) {
		_, _ = io.WriteString(client, words)
		_, _ = client.Read(make([]byte, 1))
		_ = client.SetLinger(0)
	}
}

const quickRetries = `"ssh_connect_retries": 2, "ssh_connect_retry_min_delay": 0, "ssh_connect_retry_max_delay": 0.01`

func (s *site) retry(settings string) {
	s.Write(".nopyrc.json", `{"cubeDirs": ["cubes"], "env": {`+settings+`}}`)
}

func TestAConnectionDroppedBeforeTheKeyExchangeIsNotReached(t *testing.T) {
	t.Parallel()
	const banner = "SSH-2.0-OpenSSH_9.2\r\n"
	for name, drop := range map[string]mistreatment{
		"closed at once":          closeGently(""),
		"reset at once":           reset(""),
		"over MaxStartups":        closeGently("Exceeded MaxStartups\r\n"),
		"closed after its banner": closeGently(banner),
		"reset after its banner":  reset(banner),
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, sshd.Options{})
			s.dotSSH("config", "LogLevel QUIET\n")
			g := s.gate(drop)
			said := g.run(s, 1, 1, 1, "exec", "true")
			contains(t, said, "could not connect: ", "127.0.0.1 port")
			if strings.Contains(said, "debug1") {
				t.Error(said)
			}
			s.retry(quickRetries)
			g.run(s, 2, 0, 3, "exec", "true")
		})
	}
}

// At ssh's usual log level this reads just like a connection that is closed at once.
func TestAConnectionClosedAfterTheKeyExchangeIsNotTriedAgain(t *testing.T) {
	s := newSite(t, sshd.Options{})
	s.retry(quickRetries)
	g := s.gate(func(client *net.TCPConn, server net.Conn) {
		go func() { _, _ = io.Copy(client, server) }()
		const newKeys = "\x00\x00\x00\x0c\x0a\x15" // the start of the last packet that is not encrypted
		for sent, buffer := "", make([]byte, 4096); ; {
			n, err := client.Read(buffer)
			sent += string(buffer[:n])
			if _, encrypted, _ := strings.Cut(sent, newKeys); err != nil || len(encrypted) > 10 {
				break
			}
			_, _ = server.Write(buffer[:n])
		}
		closeGently("")(client, server)
	})
	contains(t, g.run(s, 1, 1, 1, "exec", "true"), "could not log in: Connection closed by 127.0.0.1")
}

func TestARefusedLoginIsNotTriedAgain(t *testing.T) {
	s, jump := newSite(t, sshd.Options{Config: []string{"KexAlgorithms curve25519-sha256"}}), startServer(t, sshd.Options{})
	s.retry(quickRetries)
	s.behindJump(jump, "")
	contains(t, s.Run(1, "exec", "--host", "web", "true").Stderr, "could not log in: ", "Permission denied")
	equal(t, "refusals by the jump host", fmt.Sprint(strings.Count(jump.Log(), "[preauth]")), "1")

	s.behindJump(jump, " IdentityFile "+jump.KeyFile)
	contains(t, s.Run(1, "exec", "--host", "web", "true").Stderr, "could not log in: "+s.server.User+"@127.0.0.1: Permission denied")
	equal(t, "logins to the jump host", fmt.Sprint(jump.Logins()), "1")

	s.server.Stop()
	contains(t, s.Run(1, "exec", "--host", "web", "true").Stderr, "could not connect: ", "Connection refused")
	equal(t, "logins to the jump host", fmt.Sprint(jump.Logins()), "4")
}

func TestRetriesServeEveryUseOfAHost(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"cube", "task", "output", "cube task", "status", "exec true"} {
		t.Run(command, func(t *testing.T) {
			s := newSite(t, sshd.Options{})
			s.retry(quickRetries)
			s.cube("cube", `server.shell("true")`)
			s.Cube("output", `outputs: { NAME: 'uname' }`, "")
			s.Write("nopyfile.mjs", `export default [{ id: 'task', remote: true, run: 'true' }]`)
			g := s.gate(closeGently(""))
			contains(t, g.run(s, 3, 1, 3, strings.Fields(command)...), "could not connect")
			contains(t, g.run(s, 2, 0, 3, strings.Fields(command)...), "127.0.0.1 cannot be reached; trying again")
		})
	}
}

// Without them the lock would be left to the host's first step, and the local task would run before the refusal.
func TestRetriesServeTheLock(t *testing.T) {
	s := lockedSite(t, `{ id: 'hold', remote: true, run: 'echo >holding; until test -e go; do sleep 0.02; done' },
		{ id: 'build', run: 'echo >built' }, { id: 'ship', remote: true, dependencies: ['build'], run: 'true' }`)
	s.Write(".nopyrc.json", strings.Replace(s.Read(".nopyrc.json"), "{", `{"env": {`+quickRetries+`}, `, 1))
	_, finish := s.start(s.on("hold")...)
	await(t, s.remote("holding"))
	contains(t, s.gate(closeGently("")).run(s, 2, 1, 3, "ship"), "is locked")
	equal(t, "built", s.Read("built"), "")
	must(t, os.WriteFile(s.remote("go"), nil, 0o644))
	finish(0)
	contains(t, s.gate(closeGently("")).run(s, 100, 1, 6, "ship"), "could not connect")
}

func TestASignalEndsTheRetries(t *testing.T) {
	s := newSite(t, sshd.Options{})
	s.retry(`"ssh_connect_retries": 1, "ssh_connect_retry_min_delay": 3600, "ssh_connect_retry_max_delay": 3600`)
	s.cube("cube", "")
	s.Write("nopyfile.mjs", `export default [{ id: 'task', remote: true, run: 'true' }]`)
	for _, step := range []string{"cube", "task"} {
		g := s.gate(closeGently(""))
		g.toDrop.Store(1)
		nopy, finish := s.start(step, "--host", g.host)
		eventually(t, "the first try", func() bool { return g.seen.Load() == 1 })
		must(t, nopy.Signal(os.Interrupt))
		finish(130)
		equal(t, "connections", fmt.Sprint(g.seen.Load()), "1")
	}
}

func TestRetriesMustBeANumber(t *testing.T) {
	s := newSite(t, sshd.Options{})
	s.retry(`"ssh_connect_retries": "many"`)
	s.cube("cube", "")
	s.Write("nopyfile.mjs", `export default [{ id: 'task', remote: true, run: 'true' }]`)
	contains(t, s.Run(1, s.on("cube")...).Stdout, "`ssh_connect_retries`", "not an instance of int")
	contains(t, s.Run(1, s.on("task")...).Stdout, "ssh_connect_retries has the wrong type: it takes a whole number, not string")
}
