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

		h.previews("+ tls internal", "caddy", "TLS=internal")
		h.previews("reverse_proxy localhost:8080", "caddy:spa", "DOMAIN=one.test", "PORT=8080")
		h.converges("caddy:spa", "DOMAIN=two.test www.two.test *.wild.test", "ROOT=/var/www/two")
		trust := h.caddyAuthority()

		h.sh(`printf 'taken.test {\n\ttls internal\n}\n' >>/etc/caddy/Caddyfile`)
		h.keeps("ls /etc/caddy/nopy; "+serviceStarts, func() {
			h.refuses("ambiguous site definition", "caddy:spa", "DOMAIN=taken.test")
		})
		h.keeps("cat /etc/caddy/nopy/tls", func() { h.refuses("/etc/no.crt", "caddy", "TLS=/etc/no.crt /etc/no.key") })

		h.serves("the old site", "http://old.test/")
		h.serves("the application", append(trust, "http://one.test/")...)
		h.serves("the built application", append(trust, "https://two.test/deep/link")...)
		h.serves("the built application", append(trust, "https://www.two.test/")...)
		h.serves("the built application", append(trust, "https://a.wild.test/")...)

		h.put("/var/www/two/.well-known/security.txt", "public")
		h.serves("public", append(trust, "https://two.test/.well-known/security.txt")...)
		for file, path := range map[string]string{
			".env.production": "/.env.production", ".aws/credentials": "/.aws/credentials", "a/.npmrc": "/a/%2enpmrc",
			".well-known/.key": "/.well-known/.key", ".env": "/.well-known/../.env", ".well-known2": "//.well-known2",
		} {
			h.put("/var/www/two/"+file, "private")
			h.serves("<404 0>", append(trust, "--path-as-is", "-w", "<%{http_code} %{size_download}>", "https://two.test"+path)...)
		}

		h.ends("changed", "caddy", "caddy:spa", "TLS=off", "DOMAIN=plain.test", "PORT=8080")
		h.serves("the application", "--proto", "=http", "http://plain.test/")
		h.serves("the built application", append(trust, "https://two.test/")...)
		h.ends("changed", "caddy:spa", "DOMAIN=one.test", "PORT=8080")
		h.serves("the application", "--proto", "=http", "http://one.test/")

		h.removal().refuses("this would take www.two.test *.wild.test down too", "caddy:spa", "DOMAIN=two.test")
		h.removes("- http://one.test", "caddy:spa", "DOMAIN=one.test")
		h.serves("<0>", "-w", "<%{size_download}>", "--max-redirs", "0", "http://one.test/")
		h.serves("the application", "http://plain.test/")
		h.removal().ends("changed", "caddy:spa", "DOMAIN=plain.test")
		h.removal().ends("changed", "caddy", "caddy:spa", "DOMAIN=two.test www.two.test *.wild.test")
		h.sh("[ ! -e /etc/caddy/nopy ] && [ -e /var/www/two/index.html ] && systemctl restart caddy")
		h.serves("the old site", "http://old.test/")
	})
}

func TestCaddyTakesNoSiteDown(t *testing.T) {
	h := boot(t, "admin")
	h.put("/var/www/app/index.html", "the application")
	h.ends("changed", "caddy:spa", "TLS=internal", "DOMAIN=app.test", "ROOT=/var/www/app")
	h.serves("the application", "--insecure", "https://app.test/")
	h.sh(`cd /etc/caddy; openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=other.test -addext subjectAltName=DNS:other.test \
		-keyout other.key -out other.crt; chmod 644 other.key`)
	for _, setting := range []string{"ROOT=/var/www/mistyped", "ROOT=", "TLS=/etc/caddy/other.crt /etc/caddy/other.key"} {
		cube := []string{"caddy:spa", "DOMAIN=app.test"}
		if strings.HasPrefix(setting, "TLS") {
			cube = []string{"caddy"}
		}
		h.keeps("cat /etc/caddy/nopy/*", func() { h.refuses("this would take app.test down", append(cube, setting)...) })
		h.serves("the application", append(h.caddyAuthority(), "https://app.test/")...)
	}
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

// echoServer answers with a request's method, path and body. Like many a framework, it refuses an unknown Host.
// It fails every request while the file "sick" exists.
const echoServer = `use IO::Socket::INET;
$SIG{CHLD} = 'IGNORE';
$server = IO::Socket::INET->new(LocalPort => $ENV{PORT}, Listen => 50, ReuseAddr => 1) or die "cannot listen: $!\n";
while (1) {
	$client = $server->accept or next;
	next if fork;
	($method, $path) = split ' ', <$client>;
	while (<$client>) { last if /^\r?$/; $header{lc $1} = $2 if /^(.+?): (\S*)/ }
	read $client, $body, $header{'content-length'};
	$status = -e 'sick' ? 500 : $header{host} eq 'shop.test' ? 200 : 400;
	print $client "HTTP/1.0 $status Status\r\n\r\n$method $path $body";
	exit;
} continue { close $client }
`

func TestProxyWithFilesAndASoleBackend(t *testing.T) {
	h := boot(t, "root")
	h.put("/srv/app/server.pl", echoServer)
	h.put("/var/www/front/index.html", "the front end")
	h.put("/var/www/front/.env", "private")
	const start = "systemd-run -q --collect -u backend --working-directory=/srv/app -E PORT=8001 perl server.pl"
	h.sh(start)
	site := func(more ...string) []string {
		return append([]string{
			"caddy:proxy", "DOMAIN=http://shop.test", "HEALTH_PATH=/health", "HEALTH_PATH_HOST=shop.test", "STATIC_ROOT=/var/www/front",
		}, more...)
	}
	drain := func(port string, more ...string) []string {
		return append([]string{"caddy:drain", "DOMAIN=shop.test", "BACKEND=127.0.0.1:" + port}, more...)
	}

	h.refuses("must be given together", site("BACKENDS=127.0.0.1:8001")...)
	h.converges(site("BACKENDS=127.0.0.1:8001", "BACKEND_PATHS=/api/ /auth")...)
	for path, page := range map[string]string{
		"/api": "GET /api ", "/api/a.js?b": "GET /api/a.js?b ", "/auth/.hidden": "GET /auth/.hidden ",
		"/": "the front end", "/apiary": "the front end", "/deep/link": "the front end", "/.env": "<404 0>",
	} {
		h.serves(page, "-w", "<%{http_code} %{size_download}>", "http://shop.test"+path)
	}

	h.Log("an order waits for a sole backend that is stopped or fails, longer than it would for one of several")
	h.refuses("the last backend", drain("8001")...)
	h.keeps(serviceStarts, func() { h.converges(drain("8001", "HOLD_SOLE=60")...) })
	const order = "curl -s -H 'Host: shop.test' -d socks '127.0.0.1/api/order?n=2'"
	h.expect("systemctl stop backend; (sleep 5; "+start+") & "+order, "POST /api/order?n=2 socks")
	h.expect("touch /srv/app/sick; (sleep 5; rm /srv/app/sick) & "+order, "POST /api/order?n=2 socks")
	h.keeps(serviceStarts, func() { h.ends("changed", drain("8001", "DRAINED=false")...) })
	h.expect("ls /etc/caddy/nopy | xargs", "shop.test+backends shop.test.caddy tls")

	h.Log("the files that answer at / do not hide that the backends are gone")
	h.ends("changed", site("BACKENDS=127.0.0.1:8001 127.0.0.1:8002", "BACKEND_PATHS=/api")...)
	h.refuses("it has no working backend", drain("8001", "HOLD_SOLE=60")...)
	h.ends("changed", drain("8002")...)
	h.refuses("the last backend that is not drained; drained: 127.0.0.1:8002", drain("8001", "HOLD_SOLE=60")...)
	h.expect(order, "POST /api/order?n=2 socks")
}
