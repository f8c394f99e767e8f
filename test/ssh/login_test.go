package ssh

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"nopy/test/harness"
	"nopy/test/sshd"
)

func TestOneLoginServesAllStepsOfEachHost(t *testing.T) {
	s := newSite(t, sshd.Options{Addresses: 2})
	harness.Need(t, "rsync")
	s.Write("cubes/b/data/file", "synced")
	s.cube("a", `server.shell("echo $SSH_CONNECTION >>visits")`)
	s.cube("b", `files.rsync(src="data/", dest=host.name); server.shell("test -t 1", _get_pty=True)`)
	s.Run(0, s.on("a", "b")...)
	s.expectLogins(1)
	equal(t, "rsync", read(s.remote("127.0.0.1/file")), "synced")

	s.Write("inventory.py", fmt.Sprintf(`hosts = (["127.0.0.1", ("second", {"ssh_hostname": "127.0.0.2"})], {"ssh_port": %d, "ssh_user": %q, "ssh_key": %q})`,
		s.server.Port, s.server.User, s.server.KeyFile))
	s.Run(0, "a", "b", "--host", "inventory.py")
	s.expectLogins(3)
	contains(t, read(s.remote("visits")), " 127.0.0.2 ")
}

func TestHostDataBecomesOptions(t *testing.T) {
	s := newSite(t, withAccount(""))
	s.cube("a", `note(host.get_fact(Command, "id -un"))`)
	s.dotSSH("id_ed25519", read(s.server.KeyFile))
	s.Write("odd % config", "Host web\n HostName 127.0.0.1\n HashKnownHosts no\n")
	try := func(status int, data string) string {
		s.Write(".nopyrc.json", fmt.Sprintf(`{"cubeDirs": ["cubes"], "env": {"ssh_user": "tester", "ssh_config_file": "../../odd %% config"},
			"groups": {"all": {"hosts": ["web"], "env": {"ssh_port": %d}}}, "hostEnv": {"web": {%s}}}`, s.server.Port, data))
		return s.Run(status, "a", "--host", "all").Stderr
	}
	try(0, `"ssh_known_hosts_file": "~/odd % hosts"`)
	equal(t, "known hosts", read(s.home("odd % hosts")), s.server.KnownHosts(s.server.Port))
	contains(t, try(1, `"ssh_look_for_keys": false, "ssh_allow_agent": false`), "--ask-password")
	if strings.Contains(s.server.Log(), "Failed") {
		t.Errorf("a password was tried:\n%s", s.server.Log())
	}
	try(0, fmt.Sprintf(`"ssh_look_for_keys": false, "ssh_password": %q`, password))
	contains(t, s.server.Log(), "Accepted password")
	contains(t, try(1, `"ssh_key": "missing"`), "cannot read the SSH key")
	equal(t, "users", s.Read("log"), "tester\ntester\n")
}

func TestLocaleStaysBehindButSetEnvArrives(t *testing.T) {
	s := newSite(t, sshd.Options{Config: []string{"AcceptEnv *"}})
	s.dotSSH("config", "SendEnv LANG LC_*\nSetEnv SHOP=open\n")
	s.Env = append(s.Env, "LC_MESSAGES=C.UTF-8")
	s.cube("a", `note(host.get_fact(Command, "echo $LANG $LC_MESSAGES $SHOP"))`)
	s.Run(0, s.on("a")...)
	equal(t, "variables", s.Read("log"), "open\n")
}

func TestConnectRetriesOutlastAHostThatIsStarting(t *testing.T) {
	s := newSite(t, sshd.Options{})
	s.Write("proxy", "echo >>tries; [ $(wc -l <tries) -gt 2 ] && exec "+s.forwarder())
	s.dotSSH("config", "ProxyCommand sh proxy\n")
	s.cube("a", "")
	contains(t, s.Run(1, s.on("a")...).Stdout, "could not connect")
	s.Write(".nopyrc.json", `{"cubeDirs": ["cubes"], "env": {"ssh_connect_retries": 5}}`)
	s.Run(0, s.on("a")...)
	equal(t, "tries", s.Read("tries"), "\n\n\n")
}

// forwarder returns a command that joins its standard streams to the server.
func (s *site) forwarder() string {
	return fmt.Sprintf("ssh -F /dev/null -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -i %s -W %s ssh://%s", s.server.KeyFile, s.server.Addr(0), s.server.Host(0))
}

func TestWithoutSSHOnlyParamikoHostsWork(t *testing.T) {
	s := newSite(t, sshd.Options{})
	pyinfra, _ := exec.LookPath("pyinfra")
	bin := t.TempDir()
	must(t, os.Symlink(pyinfra, filepath.Join(bin, "pyinfra")))
	s.Env = append(s.Env, "PATH="+bin)
	s.cube("a", `files.put(io.StringIO("text"), "`+s.remote("file")+`")`)
	contains(t, s.Run(1, s.on("a")...).Stdout, "no ssh on PATH", "install the OpenSSH client")
	contains(t, s.Run(0, "doctor").Stdout, "no ssh on PATH")

	s.dotSSH("known_hosts", s.server.KnownHosts(s.server.Port))
	s.Write(".nopyrc.json", `{"cubeDirs": ["cubes"], "env": {"ssh_paramiko_connect_kwargs": {}}}`)
	s.Run(0, s.on("a")...)
	equal(t, "file", read(s.remote("file")), "text")
}

// behindJump makes web the site's server, behind a jump host.
func (s *site) behindJump(jump *sshd.Server, jumpOptions string) {
	s.dotSSH("config", fmt.Sprintf("Host web\n Port %d\n User %s\n ProxyJump jump\nHost jump\n Port %d\n User %s\n%s\nHost *\n HostName 127.0.0.1\n HashKnownHosts no\n",
		s.server.Port, s.server.User, jump.Port, jump.User, jumpOptions))
	s.cube("a", `note("ran")`)
}

func TestUnknownKeysAreAdded(t *testing.T) {
	s, jump := newSite(t, sshd.Options{}), startServer(t, sshd.Options{})
	s.behindJump(jump, " IdentityFile "+jump.KeyFile)
	contains(t, s.Run(0, "a", "--host", "web", "--ssh-key", s.server.KeyFile).Stderr, "Added the host key")
	equal(t, "known hosts", read(s.home(".ssh/known_hosts")), jump.KnownHosts(jump.Port)+s.server.KnownHosts(s.server.Port))
}

// answering runs nopy on a terminal, and types an answer to its one question.
func (s *site) answering(question, answer string, arguments ...string) {
	s.T.Helper()
	command := s.Command(append(arguments, "-D")...)
	command.Env = append(command.Env, "TERM=xterm")
	terminal, err := pty.StartWithSize(command, &pty.Winsize{Rows: 30, Cols: 150})
	must(s.T, err)
	defer terminal.Close()
	defer time.AfterFunc(time.Minute, func() { _ = command.Process.Kill() }).Stop()
	var screen []byte
	for buffer := make([]byte, 4096); err == nil && !strings.Contains(string(screen), question); {
		var n int
		n, err = terminal.Read(buffer)
		screen = append(screen, buffer[:n]...)
	}
	_, _ = terminal.WriteString(answer + "\r")
	rest, _ := io.ReadAll(terminal)
	if err := command.Wait(); err != nil || strings.Contains(string(rest), answer) {
		s.T.Fatalf("%v, or the answer shows:\n%s%s", err, screen, rest)
	}
}

func TestJumpHostsPasswordIsAskedOnceAndNeverGuessed(t *testing.T) {
	s, jump := newSite(t, withAccount("")), startServer(t, sshd.Options{Account: &sshd.Account{Name: "tester", Password: "jump-zq7"}})
	s.behindJump(jump, "")
	s.cube("again", `host.disconnect(); host.connect()`)
	s.Env = append(s.Env, "NOPY_SSH_PASSWORD="+password)
	contains(t, s.Run(1, "a", "--host", "web").Stderr, "tester@127.0.0.1's password", "no terminal")
	s.answering("password", "jump-zq7", "again", "a", "--host", "web")
	s.expectLogins(2)
	if strings.Contains(jump.Log(), "Failed") {
		t.Errorf("the jump host got another password:\n%s", jump.Log())
	}
}

// A server asks for a code only through PAM, so the proxy asks in its place, and in the same way.
func TestOneTimeCodeIsPutToTheTerminal(t *testing.T) {
	s := newSite(t, sshd.Options{})
	s.Write("proxy", `[ "$("$SSH_ASKPASS" '(me@web) Verification code: ')" = 471108 ] && exec `+s.forwarder())
	s.dotSSH("config", "ProxyCommand sh proxy\n")
	s.cube("a", `note("ran")`)
	contains(t, s.Run(1, s.on("a")...).Stdout, "Verification code", "no terminal")
	s.answering("Verification code", "471108", s.on("a")...)
	equal(t, "runs", s.Read("log"), "ran\n")
}

func TestPassphraseServesAnIdentityFile(t *testing.T) {
	key := filepath.Join(t.TempDir(), "locked")
	public, err := sshd.GenerateKey(key, "zq7 phrase")
	must(t, err)
	s := newSite(t, sshd.Options{AuthorizedKey: public})
	s.dotSSH("config", "IdentityFile "+key+"\n")
	s.cube("a", "")
	contains(t, s.Run(1, "a", "--host", s.server.Host(0)).Stderr, "NOPY_SSH_KEY_PASSPHRASE")
	s.Env = append(s.Env, "NOPY_SSH_KEY_PASSPHRASE=zq7 phrase")
	s.Run(0, "a", "--host", s.server.Host(0))
}

func TestAnyLoginShellOnASparseServer(t *testing.T) {
	t.Parallel()
	for shell, startUp := range map[string]string{"bash": ".bashrc", "zsh": ".zshenv", "fish": ".config/fish/config.fish", "tcsh": ".cshrc"} {
		t.Run(shell, func(t *testing.T) {
			harness.Need(t, shell)
			path, _ := exec.LookPath(shell)
			options := withAccount(path, "MaxSessions 1")
			options.NoSFTP = true
			s := newSite(t, options)
			must(t, os.MkdirAll(filepath.Dir(s.remote(startUp)), 0o777))
			must(t, os.WriteFile(s.remote(startUp), []byte("echo Welcome; printf 'no line end'; sh -c 'echo Warning >&2'\n"), 0o644))
			if shell == "bash" { // where sh is bash too
				must(t, os.Symlink(path, s.remote("sh")))
				must(t, os.WriteFile(s.remote(startUp), []byte(read(s.remote(startUp))+"PATH=$HOME:$PATH\n"), 0o644))
			}
			s.cube("a", `files.put(io.StringIO("it's\n!\\ $x\n"), "file", mode="600"); files.get("file", os.environ["WORK"] + "/got")
python.call(lambda: note(host.get_fact(Command, "cat <<'END'\nit's!\nEND"), host.get_fact(Command, "id -u", _sudo=True)))`)
			s.Env = append(s.Env, "NOPY_SUDO_PASSWORD="+password)
			s.Run(0, s.on("a")...)
			equal(t, "file and facts", s.Read("got")+s.Read("log"), "it's\n!\\ $x\nit's! 0\n")
			s.expectLogins(1)
		})
	}
}

func TestAnOperationSeesWhatAnEarlierOneAddedToTheShellsFile(t *testing.T) {
	s := newSite(t, withAccount("/bin/bash"))
	s.cube("a", `server.shell(["echo export ERA=new >>.bashrc", "echo $ERA >era"]); server.shell("echo $ERA >>era")`)
	s.Run(0, s.on("a")...)
	equal(t, "eras", read(s.remote("era")), "new\nnew\n")
	s.expectLogins(2)
}
