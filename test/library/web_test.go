//go:build library

package library

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// serves checks that curl, with these arguments, gets a page with some text in it.
func (h *host) serves(text string, args ...string) {
	h.Helper()
	// Every domain name leads to the host.
	args = append([]string{"-q", "-sSL", "--max-time", "5", "--connect-to", "::" + hostAddress + ":"}, args...)
	var page []byte
	if !eventually(func() bool {
		page, _ = exec.Command("curl", args...).CombinedOutput()
		return strings.Contains(string(page), text)
	}) {
		h.Errorf("curl %q: want %q in\n%s", args, text, page)
	}
}

// caddyAuthority returns the option with which curl trusts the host's own certificates.
func (h *host) caddyAuthority() []string {
	path := filepath.Join(h.home, "caddy.crt")
	writeFile(h.T, path, h.sh("cat /var/lib/caddy/.local/share/caddy/pki/authorities/local/root.crt"))
	return []string{"--cacert", path}
}

func TestCaddy(t *testing.T) {
	forEachLogin(t, func(h *host) {
		h.put("/etc/caddy/Caddyfile", "http://old.test {\n\trespond \"the old site\"\n}\n:8080 {\n\trespond \"the application\"\n}")
		h.put("/var/www/two/index.html", "the built application")

		h.converges("caddy", "TLS=internal")
		h.converges("caddy:spa", "DOMAIN=one.test", "PORT=8080")
		h.converges("caddy:spa", "DOMAIN=two.test", "ROOT=/var/www/two")
		trust := h.caddyAuthority()

		h.sh(`printf 'taken.test {\n\ttls internal\n}\n' >>/etc/caddy/Caddyfile`)
		h.keeps("ls /etc/caddy/nopy; "+serviceStarts, func() {
			h.refuses("ambiguous site definition", "caddy:spa", "DOMAIN=taken.test")
		})
		h.keeps("cat /etc/caddy/nopy/tls", func() { h.refuses("/etc/no.crt", "caddy", "TLS=/etc/no.crt /etc/no.key") })

		h.serves("the old site", "http://old.test/")
		h.serves("the application", append(trust, "http://one.test/")...)
		h.serves("the built application", append(trust, "https://two.test/deep/link")...)

		h.ends("changed", "caddy", "caddy:spa", "TLS=off", "DOMAIN=plain.test", "PORT=8080")
		h.serves("the application", "--proto", "=http", "http://plain.test/")
	})
}

func TestCaddyWhereTheReleaseLacksIt(t *testing.T) {
	h := boot(t, "root")
	h.standIn().repository("dl.cloudsmith.io/public/caddy/stable/deb/debian", "any-version", "main", "../../gpg.key", nil)
	h.sh("printf 'ID=ubuntu\nVERSION_CODENAME=jammy\n' >/usr/lib/os-release")
	h.converges("caddy")
	h.sh("ls /var/lib/apt/lists/dl.cloudsmith.io*InRelease")
}

func TestWebHostExample(t *testing.T) {
	h := boot(t, "root").with("NOPY_SECRET_PASSWORD", "deploys-password")
	key, public := h.newKey("deploy")
	project, err := filepath.Abs("../../examples/web-host")
	if err != nil {
		t.Fatal(err)
	}
	args := []string{"-C", project, "web-host", "DOMAIN=www.example.test", "PUBKEY=" + public, "TLS=internal"}
	h.converges(args...)

	h.serves("It works", append(h.caddyAuthority(), "http://www.example.test/")...)
	h.expect("ufw status | head -n 1; fail2ban-client ping", "Status: active\nServer replied: pong")
	if h.acceptsPassword("deploy", "deploys-password") {
		t.Error("a password logs in")
	}

	asDeploy := h.with("NOPY_SUDO_PASSWORD", "deploys-password")
	asDeploy.login, asDeploy.key = "deploy", key
	asDeploy.ends("unchanged", args...)
}
