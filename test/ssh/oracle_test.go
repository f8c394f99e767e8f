package ssh

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"nopy/test/harness"
	"nopy/test/sshd"
)

// setUp is a client's files, and the server that they lead `ssh web` to: A, B or none.
// In its texts, <A> and <B> are ports, <KEY> opens both servers, and <HOST A> is a server's key.
type setUp struct {
	name, reaches, config string
	files                 map[string]string
	// ssh and nopy are the arguments that name the host, where it is not just web.
	ssh, nopy []string
	// ownHome runs nopy a second time, with $HOME being the account's home.
	ownHome bool
}

const (
	toA   = "Host web\n Port <A>\n"
	jump  = "Host jump\n Port <B>\n"
	usual = "Host *\n HostName 127.0.0.1\n IdentityFile <KEY>\n"
)

func knownHosts(lines string) map[string]string {
	return map[string]string{"known_hosts": lines + "\n"}
}

var setUps = []setUp{
	{name: "an alias", reaches: "A", config: toA + usual, ownHome: true},
	{name: "a port outranks the config behind a jump", reaches: "B", config: toA + " ProxyJump jump\n" + jump + usual,
		ssh: []string{"-p", "<B>", "web"}, nopy: []string{"--host", "web:<B>"}, ownHome: true},
	{name: "the flags outrank the config", reaches: "B", config: toA + " User nobody\n" + usual,
		ssh: []string{"-p", "<B>", "<USER>@web"}, nopy: []string{"--host", "web", "--ssh-port", "<B>", "--ssh-user", "<USER>"}},
	{name: "another user", config: toA + " User nobody\n" + usual},
	{name: "Match exec", reaches: "B", config: "Match originalhost web exec \"test -d /\"\n Port <B>\n" + toA + usual},
	{name: "Include in order", reaches: "B", config: "Include conf.d/*.conf\n" + usual, ownHome: true,
		files: map[string]string{"conf.d/30.conf": toA, "conf.d/10.conf": "Host web\n Port <B>\n", "conf.d/20.conf": toA}},
	{name: "ProxyJump none", reaches: "A", config: toA + " ProxyJump none\n" + usual + " ProxyJump 127.0.0.1:1\n"},
	{name: "ProxyCommand", reaches: "A", config: toA + " ProxyCommand ssh -F <HOME>/.ssh/config -W %h:%p jump\n" + jump + usual + " UserKnownHostsFile <HOME>/.ssh/known_hosts\n"},
	{name: "a second IdentityFile", reaches: "A", config: toA + " IdentityFile <STRANGER KEY>\n" + usual},
	{name: "a default key, for the jump too", reaches: "A", config: toA + " ProxyJump jump\n" + jump + "Host *\n HostName 127.0.0.1\n",
		files: map[string]string{"id_ed25519": "<KEY TEXT>"}},
	{name: "a named key hides the default ones", config: toA + " HostName 127.0.0.1\n IdentityFile <STRANGER KEY>\n", files: map[string]string{"id_ed25519": "<KEY TEXT>"}},
	{name: "files below the tilde", reaches: "A", config: toA + " HostName 127.0.0.1\n IdentityFile ~/.ssh/mine\n UserKnownHostsFile ~/.ssh/hosts\n StrictHostKeyChecking yes\n",
		files: map[string]string{"mine": "<KEY TEXT>", "hosts": "[127.0.0.1]:<A> <HOST A>\n", "known_hosts": ""}},
	{name: "settings for a person at a terminal", reaches: "A", config: toA + " RequestTTY force\n RemoteCommand tmux\n LogLevel QUIET\n" + usual,
		ssh: []string{"-T", "-o", "RemoteCommand=none", "web"}},
	{name: "a changed key under HostKeyAlias", config: toA + " HostKeyAlias shop\n" + usual, files: knownHosts("shop <STRANGER>"), ownHome: true},
	{name: "a changed key under a wildcard", config: toA + usual, files: knownHosts("[127.0.0.*]:<A> <STRANGER>")},
	{name: "a revoked key", config: toA + usual, files: knownHosts("@revoked * <HOST A>\n[127.0.0.1]:<A> <HOST A>")},
	{name: "a changed key of the jump host", config: toA + " ProxyJump jump\n" + jump + usual, files: knownHosts("[127.0.0.1]:<B> <STRANGER>\n[127.0.0.1]:<A> <HOST A>")},
	{name: "StrictHostKeyChecking yes", config: toA + " StrictHostKeyChecking yes\n" + usual, files: knownHosts("")},
	{name: "StrictHostKeyChecking no", reaches: "A", config: toA + " StrictHostKeyChecking no\n" + usual, files: knownHosts("[127.0.0.1]:<A> <STRANGER>")},
	{name: "a wrong config", config: toA + " Prot 22\n" + usual},
}

// atHome makes $HOME the account's home for a program, in a mount namespace of its own.
func (s *site) atHome(program string, arguments ...string) *exec.Cmd {
	s.Write("passwd", "root:x:0:0::"+s.home("")+":/bin/sh\n")
	return s.program("unshare", append([]string{"--mount", "sh", "-c", `mount -n --bind passwd /etc/passwd && exec "$@"`, "sh", program}, arguments...)...)
}

func TestNopyReachesWhatSSHReaches(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 || exec.Command("unshare", "--mount", "true").Run() != nil {
		harness.Lacks(t, "root and a mount namespace")
	}
	strangerKey := t.TempDir() + "/key"
	stranger, err := sshd.GenerateKey(strangerKey, "")
	must(t, err)
	for _, setUp := range setUps {
		t.Run(setUp.name, func(t *testing.T) {
			s := newSite(t, sshd.Options{})
			a, b := s.server, startServer(t, sshd.Options{AuthorizedKey: read(s.server.KeyFile + ".pub")})
			_, hostKey, _ := strings.Cut(strings.TrimSpace(a.KnownHosts(0)), " ")
			fill := strings.NewReplacer("<A>", strconv.Itoa(a.Port), "<B>", strconv.Itoa(b.Port), "<KEY>", a.KeyFile, "<KEY TEXT>", read(a.KeyFile),
				"<USER>", a.User, "<HOME>", s.home(""), "<HOST A>", hostKey, "<STRANGER>", stranger, "<STRANGER KEY>", strangerKey).Replace
			arguments := func(given []string, otherwise ...string) []string {
				if given == nil {
					return otherwise
				}
				return strings.Fields(fill(strings.Join(given, " ")))
			}
			s.dotSSH("config", fill(setUp.config))
			s.dotSSH("known_hosts", a.KnownHosts(a.Port)+b.KnownHosts(b.Port))
			for name, text := range setUp.files {
				s.dotSSH(name, fill(text))
			}

			visit := `echo "$USER ${SSH_CONNECTION##* }" >>` + s.Dir + "/log"
			s.cube("a", fmt.Sprintf("server.shell(%q)", visit))
			want := map[string]string{"A": fill("<USER> <A>\n"), "B": fill("<USER> <B>\n")}[setUp.reaches]
			nopy := append([]string{"a"}, arguments(setUp.nopy, "--host", "web")...)
			clients := []*exec.Cmd{s.atHome("ssh", slices.Concat(arguments(setUp.ssh, "web"), []string{visit})...), s.Command(nopy...)}
			if setUp.ownHome {
				clients = append(clients, s.atHome(harness.Binary, nopy...))
			}
			for _, client := range clients {
				s.Write("log", "")
				output, err := client.CombinedOutput()
				if got := s.Read("log"); got != want || (err == nil) != (want != "") {
					t.Errorf("%s reached %q (%v), want %q\n%s", client, got, err, want, output)
				}
			}
		})
	}
}
