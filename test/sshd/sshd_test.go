package sshd_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"nopy/test/sshd"
)

func start(t *testing.T, options sshd.Options) *sshd.Server {
	t.Helper()
	server, err := sshd.Start(filepath.Join(t.TempDir(), "with space"), options)
	if errors.Is(err, sshd.ErrUnavailable) && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	must(t, err)
	t.Cleanup(server.Stop)
	return server
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// client prepares ssh or sftp, trusting only the server and offering only key.
func client(t *testing.T, program string, s *sshd.Server, port int, key string, args ...string) *exec.Cmd {
	t.Helper()
	knownHosts := filepath.Join(t.TempDir(), "known_hosts")
	must(t, os.WriteFile(knownHosts, []byte(s.KnownHosts(port)), 0o600))
	return exec.Command(program, append([]string{
		"-F", os.DevNull, "-i", key, "-o", "IdentitiesOnly=yes", "-o", "IdentityAgent=none", "-o", "StrictHostKeyChecking=yes",
		"-o", "UserKnownHostsFile=" + knownHosts, "-o", fmt.Sprint("Port=", port), "-o", "User=" + s.User,
	}, args...)...)
}

func expectOutput(t *testing.T, cmd *exec.Cmd, want string) {
	t.Helper()
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), want) {
		t.Fatalf("got %q, %v; want %q", out, err, want)
	}
}

func TestSessionsStayInTheServersHome(t *testing.T) {
	key := filepath.Join(t.TempDir(), "key")
	public, err := sshd.GenerateKey(key, "")
	must(t, err)
	s := start(t, sshd.Options{Addresses: 20, AuthorizedKey: public})
	expectOutput(t, client(t, "ssh", s, s.Port, key, s.Addresses[19], `echo "$HOME $SSH_CONNECTION"`), s.Home+" 127.")
	sftp := client(t, "sftp", s, s.Port, s.KeyFile, "-b", "-", s.Addresses[0])
	sftp.Stdin = strings.NewReader("pwd\n")
	expectOutput(t, sftp, s.Home)
	if s.Logins() != 2 {
		t.Errorf("%d logins in\n%s", s.Logins(), s.Log())
	}
	s.Stop()
	if _, err := net.Dial("tcp", s.Addr(19)); err == nil {
		t.Error("a stopped server still listens")
	}
}

func TestConfigOutranksTheDefaults(t *testing.T) {
	s := start(t, sshd.Options{Config: []string{"SetEnv HOME=/nowhere", "Match all", "ForceCommand echo forced $HOME"}})
	expectOutput(t, client(t, "ssh", s, s.Port, s.KeyFile, s.Addresses[0], "true"), "forced /nowhere")
	if _, err := sshd.Start(t.TempDir(), sshd.Options{Config: []string{"Nonsense 1"}}); err == nil || !strings.Contains(err.Error(), "Nonsense") {
		t.Errorf("got %v", err)
	}
}

func TestAccountLogsInAndSudoesByPassword(t *testing.T) {
	const password = "open sesame"
	s := start(t, sshd.Options{Account: &sshd.Account{Name: "nopy-tester", Password: password}})
	askpass := filepath.Join(t.TempDir(), "askpass")
	must(t, os.WriteFile(askpass, []byte("#!/bin/sh\necho "+password+"\n"), 0o700))
	ssh := client(t, "ssh", s, s.Port, s.KeyFile, "-o", "PubkeyAuthentication=no", s.Addresses[0],
		"touch made; sudo -n true 2>/dev/null || echo $(id -un) $(sudo -S -p '' id -un)")
	ssh.Env = append(os.Environ(), "SSH_ASKPASS="+askpass, "SSH_ASKPASS_REQUIRE=force")
	ssh.Stdin = strings.NewReader(password + "\n")
	expectOutput(t, ssh, "nopy-tester root")
	_, err := os.Stat(filepath.Join(s.Home, "made"))
	must(t, err)
	expectOutput(t, client(t, "ssh", s, s.Port, s.KeyFile, s.Addresses[0], "pwd"), s.RemoteHome)
	if exec.Command("id", s.User).Run() == nil {
		t.Error("the account exists outside the server")
	}
}

func TestProxyDelaysAndCuts(t *testing.T) {
	const roundTrip = 20 * time.Millisecond
	s := start(t, sshd.Options{})
	proxy, err := s.Proxy(roundTrip)
	must(t, err)
	defer proxy.Stop()

	began := time.Now()
	conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", proxy.Port))
	must(t, err)
	_, err = bufio.NewReader(conn).ReadString('\n')
	must(t, err)
	if took := time.Since(began); took < roundTrip*3/2 {
		t.Errorf("the greeting came after %v", took)
	}
	proxy.Cut()
	must(t, conn.SetDeadline(time.Now().Add(30*time.Second)))
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("a cut connection gave %v", err)
	}
	expectOutput(t, client(t, "ssh", s, proxy.Port, s.KeyFile, s.Addresses[0], "echo again"), "again")
}
