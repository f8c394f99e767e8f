//go:build library

package library

import (
	"strings"
	"testing"
)

const installedPackages = `dpkg-query -W -f '${Package}\n'`

func TestApt(t *testing.T) {
	forEachLogin(t, func(h *host) {
		h.sh(installedPackages + " >/root/before")
		h.ends("unchanged", "apt:install")
		// awk is a virtual package, which mawk provides.
		h.previews("Install the packages", "apt:install", "PACKAGES=tree=2.* patch, awk")
		h.expect(installedPackages+" | grep -vxFf /root/before", "patch\ntree")
		h.refuses("Unable to locate package", "apt:install", "PACKAGES=unz.p")

		h.converges("apt:install", "PACKAGES=curl", "UPDATE=false")
		h.expect("command -v update-ca-certificates || echo not recommended", "not recommended")

		h.refuses("Version '1.*' for 'tree' was not found", "apt:install", "PACKAGES=tree=1.*")

		h.previews("Install the base tools", "apt:essentials")
		h.sh("git --version; rsync --version; test -s /etc/ssl/certs/ca-certificates.crt")
	})
}

func TestAptTakesARelease(t *testing.T) {
	h := boot(t, "root")
	h.standIn().repository("download.docker.com/extra", "backports", "main", "gpg", map[string]files{"tree": nil})
	h.install("tree curl ca-certificates")
	h.sh(`curl -fsSo /etc/apt/trusted.gpg.d/extra.asc https://download.docker.com/extra/gpg
		echo 'deb https://download.docker.com/extra backports main' >/etc/apt/sources.list.d/extra.list`)
	h.converges("apt:install", "PACKAGES=tree/backports")
	h.expect("dpkg-query -W tree", "tree\t1")
}

func TestHostname(t *testing.T) {
	forEachLogin(t, func(h *host) {
		h.sh(`printf '127.0.0.1 localhost\n127.0.1.1 fresh.old fresh alias # note\n192.0.2.9 db' >/etc/hosts
			mkdir -p /etc/cloud/cloud.cfg.d`)
		h.previews("+ web-01.example.test", "admin:hostname", "HOSTNAME=web-01.example.test")
		h.expect("uname -n; cat /etc/hostname", "web-01.example.test\nweb-01.example.test")
		h.expect("cat /etc/hosts", "127.0.0.1 localhost\n127.0.1.1\tweb-01.example.test web-01 alias # note\n192.0.2.9 db")
		h.sh("grep -r 'preserve_hostname: true' /etc/cloud/cloud.cfg.d")
	})
}

func TestLocale(t *testing.T) {
	forEachLogin(t, func(h *host) {
		h.previews(`+ LANG="de_DE.UTF-8"`, "admin:locale", "LOCALE=de_DE.UTF-8", "LAYOUT=de,us", "VARIANT=nodeadkeys,", "OPTIONS=ctrl:nocaps")
		if got := h.asUser(h.login, h.key, "date -d 2020-01-06 +%A"); got != "Montag" {
			h.Errorf("a new login calls Monday %q", got)
		}
		h.keeps("cat /etc/default/keyboard /etc/default/locale", func() {
			h.refuses("there is no locale xx_XX.UTF-8", "admin:locale", "LOCALE=xx_XX.UTF-8")
			h.refuses("there is no keyboard layout qq", "admin:locale", "LAYOUT=qq")
		})
		h.expect(`. /etc/default/keyboard; echo $XKBMODEL $XKBLAYOUT $XKBVARIANT $XKBOPTIONS`,
			"pc105 de,us nodeadkeys, ctrl:nocaps")
	})
}

func TestCockpit(t *testing.T) {
	forEachLogin(t, func(h *host) {
		h.previews("Install Cockpit", "admin:cockpit")
		h.serves(`"cockpit"`, "--insecure", "https://"+hostAddress+":9090/ping")
		h.expect("command -v nmcli || echo no NetworkManager", "no NetworkManager")
	})
}

func TestAutostart(t *testing.T) {
	forEachLogin(t, func(h *host) {
		const install = "\n[Install]\nWantedBy=multi-user.target"
		h.put("/etc/systemd/system/shop.service", "[Service]\nExecStart=/bin/sleep infinity"+install)
		h.put("/etc/systemd/system/once.service", "[Service]\nType=oneshot\nExecStart=/bin/true"+install)
		h.put("/etc/systemd/system/crash.service", "[Service]\nExecStart=/bin/false"+install)
		const state = "systemctl show --value -p ActiveState -p UnitFileState shop"

		h.previews("Enable and start shop", "service:autostart", "APP=shop")
		h.expect(state, "active\nenabled")
		h.converges("service:autostart", "APP=other", "SERVICE_NAME=shop.service", "AUTOSTART=false")
		h.expect(state, "inactive\ndisabled")

		h.converges("service:autostart", "APP=once")
		h.refuses("status=1/FAILURE", "service:autostart", "APP=crash")
		h.expect("systemctl is-enabled crash || true", "disabled")
		h.refuses("there is no unit shpo", "service:autostart", "APP=shpo")
	})
}

func TestUserWithoutSudoIsRefused(t *testing.T) {
	h := boot(t, "admin")
	h.sh("gpasswd -d admin sudo")
	result := h.deploy("apt:essentials")
	if result.Success || !strings.Contains(result.output, "admin cannot use sudo") || strings.Contains(result.output, "Traceback") {
		t.Errorf("want a plain refusal\n%s", result.output)
	}
}

func TestCheckChangesNothing(t *testing.T) {
	h := boot(t, "root").with("NOPY_SECRET_PASSWORD", "a long password").with("NOPY_SECRET_AUTH_KEY", "tskey-auth-1")
	_, public := h.newKey("id_deploy")
	h.keeps("find /etc /home /root /srv /usr /var/lib/apt /var/lib/dpkg -printf '%p %T@ %m\\n' | cksum; uname -n", func() {
		result := h.deploy("--check", "apt:essentials", "apt:install", "admin:hostname", "admin:locale", "admin:cockpit",
			"user:add", "user:edit", "ssh:authorize", "ssh:keygen", "ssh:keyman", "git:clone",
			"armor:ssh", "armor:ufw", "armor:fail2ban", "caddy", "caddy:spa", "runtime:docker", "runtime:nodevm",
			"service:autostart", "net:tailscale", "net:wifi:connection", "net:wifi:access-point",
			"PACKAGES=tree", "HOSTNAME=web", "USER=new", "PUBKEY="+public, "KEY_NAME=id_deploy",
			"REPO=/srv/shop.git", "APP=shop", "DOMAIN=shop.test", "SSID=Home")
		if !result.Success || len(result.Results) != 22 {
			t.Fatalf("want a check of 22 cubes\n%s", result.output)
		}
		for _, step := range result.Results {
			if step.Status != "changed" {
				t.Errorf("%s is %s on a fresh host", step.Cube, step.Status)
			}
		}
	})
}
