//go:build library

// Package library tests the built-in cubes with the real binary, over SSH, on a
// freshly booted Debian host for each test. Start it with the script "run".
package library

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const (
	hostAddress  = "192.0.2.2"
	testsAddress = "192.0.2.1"
	otherAddress = "192.0.2.3"
	sshPort      = "2222"
	sudoPassword = "sudo-pass-4711"
	// commandLog holds the command line of every `sh -c`, which is how commands over SSH start.
	commandLog = "/var/log/commands"
)

// host is a booted disposable host, and the way that nopy logs in to it.
type host struct {
	*testing.T
	login string
	key   string
	// home is the home and working directory of nopy.
	home string
	// from is the address that the tests' own logins come from.
	from string
	// env adds to the environment of nopy.
	env []string
	// uninstalls has nopy remove cubes.
	uninstalls bool
}

func setting(t *testing.T, name string) string {
	t.Helper()
	value := os.Getenv("NOPY_LIBRARY_" + name)
	if value == "" {
		t.Fatal("start these tests with test/library/run")
	}
	return value
}

// local runs a program next to the tests, and returns what it prints.
func local(t *testing.T, name string, args ...string) string {
	t.Helper()
	output, err := exec.Command(name, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", name, args, err, output)
	}
	return strings.TrimSpace(string(output))
}

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o755); err != nil {
		t.Fatal(err)
	}
}

// boot starts a host to which nopy connects as root, where sudo is not
// installed, or as admin, whom sudo asks for a password.
func boot(t *testing.T, login string) *host {
	t.Helper()
	state := setting(t, "STATE")
	t.Cleanup(func() { local(t, "./host", "down", state) })
	local(t, "./host", "up", setting(t, "IMAGE"), state)

	h := &host{T: t, login: login, from: testsAddress, key: filepath.Join(state, "key"), home: t.TempDir()}
	writeFile(t, h.knownHosts(), local(t, "ssh-keyscan", "-p", sshPort, hostAddress)+"\n")
	h.sh(`install -m 666 /dev/null ` + commandLog + `
		printf '#!/bin/dash\n[ "$1" != -c ] || printf "%%s\\n" "$*" >>` + commandLog + `\nexec /bin/dash "$@"\n' >/usr/local/bin/sh
		chmod 755 /usr/local/bin/sh
		! command -v sudo`)
	if login != "root" {
		h.install("sudo")
		// sudo checks the password for each command, and the usual hash would take most of a test's time.
		h.sh(`useradd -m -s /bin/bash -G sudo admin
			echo admin:` + sudoPassword + ` | chpasswd --crypt-method SHA512 --sha-rounds 1000
			cp -r /root/.ssh ~admin && chown -R admin: ~admin/.ssh`)
		h.env = []string{"NOPY_SUDO_PASSWORD=" + sudoPassword}
	}
	return h
}

// forEachLogin runs a test as root and as a sudo user.
func forEachLogin(t *testing.T, test func(*host)) {
	for _, login := range []string{"root", "admin"} {
		t.Run(login, func(t *testing.T) { test(boot(t, login)) })
	}
}

func (h *host) knownHosts() string { return filepath.Join(h.home, ".ssh", "known_hosts") }

func (h *host) ssh(args ...string) *exec.Cmd {
	return exec.Command("ssh", append([]string{
		"-F", "/dev/null", "-p", sshPort, "-o", "UserKnownHostsFile=" + h.knownHosts(),
		"-o", "IdentitiesOnly=yes", "-o", "IdentityAgent=none", "-o", "ConnectTimeout=5",
		"-o", "ServerAliveInterval=5", // a ban may fall in the middle of a login
	}, args...)...)
}

// sh runs a script as root and returns what it prints. The script travels on
// standard input, which keeps it out of commandLog.
func (h *host) sh(script string) string {
	h.Helper()
	command := h.ssh("-o", "BatchMode=yes", "-b", h.from, "-i", h.key, "root@"+hostAddress, "sh -e")
	command.Stdin = strings.NewReader("{\n" + script + "\n} </dev/null")
	output, err := command.CombinedOutput()
	if err != nil {
		h.Fatalf("%s\n%v: %s", script, err, output)
	}
	return strings.TrimSpace(string(output))
}

// expect checks what a script prints.
func (h *host) expect(script, want string) {
	h.Helper()
	if got := h.sh(script); got != want {
		h.Errorf("%s\n got: %q\nwant: %q", script, got, want)
	}
}

// keeps checks that a script prints the same before and after an action.
func (h *host) keeps(script string, action func()) {
	h.Helper()
	before := h.sh(script)
	action()
	h.expect(script, before)
}

// put writes an executable file on the host.
func (h *host) put(path, content string) {
	h.Helper()
	h.sh("mkdir -p " + filepath.Dir(path) + "; cat >" + path + " <<'END'\n" +
		strings.TrimSuffix(content, "\n") + "\nEND\nchmod 755 " + path)
}

func (h *host) install(packages string) {
	h.Helper()
	h.sh("apt-get update; DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends " + packages)
}

// newKey returns the file of a new private key, and the text of its public key.
func (h *host) newKey(name string) (path, public string) {
	h.Helper()
	path = filepath.Join(h.home, ".ssh", name)
	local(h.T, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "it's $(a) `key`", "-f", path)
	return path, local(h.T, "cat", path+".pub")
}

// asUser logs in with a key and returns what a command prints, or else the error.
func (h *host) asUser(user, key, command string) string {
	output, _ := h.ssh("-o", "BatchMode=yes", "-i", key, user+"@"+hostAddress, command).CombinedOutput()
	return strings.TrimSpace(string(output))
}

func (h *host) acceptsPassword(user, password string) bool {
	askpass := filepath.Join(h.home, "askpass")
	writeFile(h.T, askpass, "#!/bin/sh\nprintf '%s\\n' \"$ANSWER\"\n")
	command := h.ssh("-o", "PubkeyAuthentication=no", "-o", "NumberOfPasswordPrompts=1", user+"@"+hostAddress, "true")
	command.Env = []string{"SSH_ASKPASS=" + askpass, "SSH_ASKPASS_REQUIRE=force", "ANSWER=" + password}
	return command.Run() == nil
}

// neverSent checks that a secret was on no command line, although a command that needed it was.
func (h *host) neverSent(secret, command string) {
	h.Helper()
	log := h.sh("cat " + commandLog + "; journalctl --no-pager --all")
	if !strings.Contains(log, command) {
		h.Errorf("the log of commands lacks %q", command)
	}
	if strings.Contains(log, secret) {
		h.Errorf("the secret %q is on a command line or in the journal", secret)
	}
}
