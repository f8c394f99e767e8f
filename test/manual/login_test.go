package manual_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"nopy/test/harness"
	"nopy/test/sshd"
)

const password = `zq7 it's "$x" \ é zq8`

// served returns a project whose cubes "one" and "two" each add a line to the file "ran" on a server.
func served(t *testing.T, options sshd.Options, operationArguments string) (*harness.Project, *sshd.Server) {
	t.Helper()
	p, _ := deployable(t)
	server := harness.StartServer(t, t.TempDir(), options)
	t.Cleanup(server.Stop)
	for _, id := range []string{"one", "two"} {
		p.Cube(id, "", shellScript("id -un >> '"+server.RemoteHome+"/ran'", operationArguments))
	}
	return p, server
}

func shellScript(command, arguments string) string {
	return fmt.Sprintf("from pyinfra.operations import server\nserver.shell(commands=%q, %s)\n", command, arguments)
}

func expectRuns(t *testing.T, server *sshd.Server, user string, count int) {
	t.Helper()
	if ran, _ := os.ReadFile(filepath.Join(server.Home, "ran")); string(ran) != strings.Repeat(user+"\n", count) {
		t.Fatalf("want %d runs as %s, got %q", count, user, ran)
	}
}

func expectPlainFailure(t *testing.T, output string) {
	t.Helper()
	if strings.Contains(output, "Traceback") || strings.Contains(output, "zq7") {
		t.Errorf("want neither a stack trace nor the password in\n%s", output)
	}
}

func withAccount(addresses int) sshd.Options {
	return sshd.Options{Addresses: addresses, Account: &sshd.Account{Name: "tester", Password: password}}
}

func TestPasswordLogin(t *testing.T) {
	p, server := served(t, withAccount(1), "")
	p.Write(".nopyrc.json", `{"cubeDirs": ["cubes"], "hosts": ["`+server.Addr(0)+`"], "log": {"verbosity": "trace", "debug": true}}`)
	s := sitDown(p, "one", "two", "--debug").on("Which hosts?", enter).on("log in", down+enter).on("Leave it empty", "tester"+enter)
	first := s.on(agreement, yes).on("SSH password", password+enter).end(0)
	expectRuns(t, server, "tester", 2)
	expectShown(t, server.Log(), "Accepted password for tester")

	// A replay asks again. pyinfra would print the password of a failed login.
	refused := sitDown(p, "-R").on("SSH password", "zq7 wrong"+enter).end(1)
	sitDown(p, "-R").on("SSH password", escape).end(130)
	expectShown(t, p.Run(1, "-R").Stderr, "NOPY_SSH_PASSWORD")
	expectRuns(t, server, "tester", 2)

	repeat(p, first, "", "NOPY_SSH_PASSWORD="+password)
	expectRuns(t, server, "tester", 4)

	p.Env = append(p.Env, "NOPY_SSH_PASSWORD="+password)
	dryRun := p.Run(0, "-R", "-n").Stdout
	expectShown(t, dryRun, "--password ********")
	script := p.Run(0, "one", "--host", server.Host(0), "--ask-password", "-P").Stdout
	shell := exec.Command("sh", "-c", script)
	shell.Env = p.Env
	must(t, shell.Run())
	expectRuns(t, server, "tester", 5)

	expectHidden(t, map[string]string{"the run": first, "the failed login": refused, "the dry run": dryRun, "the script": script}, "zq7", "zq8")
	expectHidden(t, filesOf(p), "zq7 ")
}

func TestSudoPasswordIsAskedOnce(t *testing.T) {
	p, server := served(t, withAccount(2), "_sudo=True")
	p.Cube("pause", "", shellScript(pauseIn(server.RemoteHome), "_sudo=True"))
	s := sitDown(p, "one", "pause", "--host", server.Host(0)+","+server.Host(1), "--parallel", "2", "--ssh-key", server.KeyFile, "-vvv")
	s.on("sudo password", password+enter)
	arguments, _ := whilePaused(t, server.Home, os.Getpid()) // the server's processes too
	arguments["the screen"] = s.end(0)
	expectRuns(t, server, "root", 2)
	expectHidden(t, arguments, "zq7", "zq8")
	expectHidden(t, filesOf(p), "zq7 ")
}

func TestSudoPasswordUnattended(t *testing.T) {
	p, server := served(t, withAccount(1), "_sudo=True")
	arguments := []string{"one", "--host", server.Host(0), "--ssh-key", server.KeyFile}
	unset := p.Run(1, arguments...).Stderr
	expectShown(t, unset, "NOPY_SUDO_PASSWORD")
	sitDown(p, arguments...).on("sudo password", ctrlC).end(130)
	p.Env = append(p.Env, "NOPY_SUDO_PASSWORD=zq7 wrong")
	refused := p.Run(1, arguments...).Stderr
	expectRuns(t, server, "root", 0)
	expectPlainFailure(t, unset)
	expectPlainFailure(t, refused)

	p.Env = append(p.Env, "NOPY_SUDO_PASSWORD="+password)
	p.Run(0, arguments...)
	expectRuns(t, server, "root", 1)
}

func TestKeyPassphrase(t *testing.T) {
	harness.Need(t, "ssh-keygen")
	key := filepath.Join(t.TempDir(), "locked")
	public, err := sshd.GenerateKey(key, "zq7 phrase")
	must(t, err)
	p, server := served(t, sshd.Options{AuthorizedKey: public}, "")
	arguments := []string{"one", "--host", server.Host(0), "--ssh-key", key}

	asked := sitDown(p, append([]string{"two"}, arguments...)...).on("passphrase", "zq7 phrase"+enter).end(0)
	expectRuns(t, server, server.User, 2)
	expectShown(t, p.Run(1, arguments...).Stderr, "NOPY_SSH_KEY_PASSPHRASE")
	p.Env = append(p.Env, "NOPY_SSH_KEY_PASSPHRASE=zq7 wrong")
	expectHidden(t, map[string]string{"the run": asked}, "zq7")
	expectPlainFailure(t, p.Run(1, arguments...).Stderr)
	p.Env = append(p.Env, "NOPY_SSH_KEY_PASSPHRASE=zq7 phrase")
	p.Run(0, arguments...)
	expectRuns(t, server, server.User, 3)
}

func TestAgent(t *testing.T) {
	harness.Need(t, "ssh-agent", "ssh-add")
	p, server := served(t, sshd.Options{}, "")
	socket := filepath.Join(t.TempDir(), "agent")
	agent := exec.Command("ssh-agent", "-D", "-a", socket)
	must(t, agent.Start())
	t.Cleanup(func() { _, _ = agent.Process.Kill(), agent.Wait() })
	p.Env = append(p.Env, "SSH_AUTH_SOCK="+socket)
	p.Run(1, "one", "--host", server.Host(0))

	if !harness.Eventually(func() bool {
		add := exec.Command("ssh-add", server.KeyFile)
		add.Env = p.Env
		return add.Run() == nil
	}) {
		t.Fatal("the agent did not take the key")
	}
	p.Run(0, "one", "two", "--host", server.Host(0))
	expectRuns(t, server, server.User, 2)
}

// The alias is written as an address, so that no name server is asked about it.
func TestSSHConfigAndKnownHosts(t *testing.T) {
	p, server := served(t, sshd.Options{}, "")
	p.Write("../.home/.ssh/config", fmt.Sprintf("Host 127.0.0.9\n HostName %s\n Port %d\n User %s\n IdentityFile %s\n",
		server.Addresses[0], server.Port, server.User, server.KeyFile))
	otherKey, err := sshd.GenerateKey(filepath.Join(t.TempDir(), "other"), "")
	must(t, err)
	p.Write("../.home/.ssh/known_hosts", fmt.Sprintf("[%s]:%d %s\n", server.Addresses[0], server.Port, otherKey))
	p.Run(1, "one", "--host", "127.0.0.9")
	expectRuns(t, server, server.User, 0)

	p.Write("../.home/.ssh/known_hosts", server.KnownHosts(server.Port))
	p.Run(0, "one", "two", "--host", "127.0.0.9")
	expectRuns(t, server, server.User, 2)
}
