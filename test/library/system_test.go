//go:build library

package library

import (
	"maps"
	"slices"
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

		h.removes("Remove the packages", "apt:install", "PACKAGES=tree=2.* rsync")
		h.expect("command -v tree rsync || ls /etc/default/rsync", "/etc/default/rsync")
		h.keeps(installedPackages, func() {
			h.removal().refuses("apt would also remove git", "apt:install", "PACKAGES=git-man")
			needed := map[string]string{"root": "openssh-server bash", "admin": "openssh-server bash sudo"}[h.login]
			h.removal().refuses("refusing to remove "+needed+":", "apt:install", "PACKAGES=openssh-server bash sudo patch")
		})
		h.removal().ends("changed", "apt:install", "PACKAGES=rsync", "PURGE=true")
		h.sh("test ! -e /etc/default/rsync")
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

		h.removes("Remove Cockpit", "admin:cockpit")
		if reaches(testsAddress, "9090") {
			h.Error("Cockpit still listens")
		}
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

		h.sh("systemctl enable --now shop")
		h.removes("Stop and disable shop", "service:autostart", "APP=shop")
		h.expect(state, "inactive\ndisabled")
		h.removal().ends("unchanged", "service:autostart", "APP=shpo")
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

func TestFreshHost(t *testing.T) {
	h := boot(t, "root").with("NOPY_SECRET_PASSWORD", "a long password").with("NOPY_SECRET_AUTH_KEY", "tskey-auth-1")
	_, public := h.newKey("id_deploy")
	removable := strings.Fields(`apt:install admin:cockpit user:add user:edit ssh:authorize ssh:keygen ssh:keyman git:clone
		armor:ssh armor:ufw armor:fail2ban runtime:docker runtime:nodevm service:autostart net:tailscale net:wifi:connection
		net:wifi:access-point service:timer apt:unattended apt:repo user:sudo admin:timezone admin:swap admin:sysctl`)
	// These run as copies, each alone in a project's folder and under another id.
	h.scripts()
	copies := map[string]string{}
	for _, id := range removable {
		copies[id] = "copy-" + strings.ReplaceAll(id, ":", "-")
		local(t, "env", "HOME="+h.home, "XDG_CACHE_HOME="+setting(t, "XDG_CACHE"), setting(t, "BINARY"),
			"-C", h.home, "create-cube", "cubes/"+copies[id], "--from", id, "--id", copies[id])
	}
	writeFile(t, h.home+"/.nopyrc.json", `{"cubeDirs": ["cubes"], "builtinCubes": true, "hostStateDir": "/run/nopy"}`) // the record of a removal is no change
	values := []string{
		"PACKAGES=tree", "PUBKEY=" + public, "KEY_NAME=id_deploy", "REPO=/srv/shop.git", "APP=shop", "SSID=Home",
		"TIMER=tidy", "COMMAND=true", "TIMEZONE=Asia/Tokyo", "SETTINGS=net.core.somaxconn=77",
		"REPO_NAME=extra", "REPO_URL=https://apt.example.test", "KEY_URL=https://apt.example.test/key",
	}
	const everything = "find /etc /home /root /srv /usr /var/lib/apt /var/lib/dpkg -printf '%p %T@ %m\\n' | cksum; uname -n"

	h.keeps(everything, func() {
		all := slices.Concat(slices.Sorted(maps.Values(copies)), strings.Fields("apt:essentials admin:hostname admin:locale caddy caddy:spa"))
		result := h.deploy(slices.Concat(all, values, []string{"--check", "USER=new", "HOSTNAME=web", "DOMAIN=shop.test"})...)
		if !result.Success || len(result.Results) != len(all) {
			t.Fatalf("want a check of %d cubes\n%s", len(all), result.output)
		}
		for _, step := range result.Results {
			if step.Status != "changed" {
				t.Errorf("%s is %s on a fresh host", step.Cube, step.Status)
			}
		}
	})

	h.sh("useradd -m bob")
	h.keeps(everything, func() {
		h.removal().ends("unchanged", copies["user:add"], "USER=new", "PURGE=true")
		delete(copies, "user:add")
		h.removal().ends("unchanged", slices.Concat(slices.Sorted(maps.Values(copies)), values, []string{"USER=bob"})...)
	})

	h.converges(copies["armor:ssh"])
	h.expect("sshd -T | grep ^passwordauth", "passwordauthentication no")
}
