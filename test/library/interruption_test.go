//go:build library

package library

import "testing"

func TestAptWaitsForEachLock(t *testing.T) {
	h := boot(t, "admin")
	for lock, name := range map[string]string{
		"/var/lib/apt/lists/lock": "tree", "/var/cache/apt/archives/lock": "patch",
		"/var/lib/dpkg/lock-frontend": "less", "/var/lib/dpkg/lock": "unzip",
	} {
		// 6 is F_SETLK, and 1 a lock for writing. It is held until a program of the deploy has had time to meet it.
		h.sh(`perl -e 'open $file, ">", "` + lock + `"; fcntl $file, 6, $lock = pack "s x30", 1 or die;
			open $ready, ">", "/run/held"; select undef, undef, undef, .1 until system("grep -q patiently ` + commandLog + `") == 0;
			sleep 3' >/dev/null 2>&1 &
			: >` + commandLog + `; until rm /run/held 2>/dev/null; do sleep 0.1; done`)
		h.ends("changed", "apt:install", "PACKAGES="+name)
		h.sh("command -v " + name)
	}
}

func TestAptFinishesAnInterruptedDpkg(t *testing.T) {
	h := boot(t, "admin")
	h.put("/root/cut/DEBIAN/control", "Package: cut\nVersion: 1\nArchitecture: all\nMaintainer: tests\nDescription: cut\nDepends: patch")
	h.put("/root/cut/DEBIAN/postinst", "#!/bin/sh\nif rm /run/cut 2>/dev/null; then kill -9 $PPID; fi")
	const killed = `cd /root; dpkg-deb --build cut; touch /run/cut; dpkg --force-depends --install cut.deb || true
		test -n "$(ls /var/lib/dpkg/updates)"`
	// As dpkg leaves a package when it is killed while unpacking.
	const halfUnpacked = `sed -i '/^Package: tree$/{n;s/.*/Status: install reinstreq half-installed/}' /var/lib/dpkg/status
		rm /usr/bin/tree`

	// The second time, all that is asked for is there.
	for _, interruption := range []string{killed, killed, halfUnpacked} {
		h.sh(interruption)
		h.converges("apt:install", "PACKAGES=tree")
		h.expect("dpkg --audit; ls /var/lib/dpkg/updates; command -v tree; dpkg-query -W -f '${db:Status-Status}' cut",
			"/usr/bin/tree\ninstalled")
	}
}

func TestReloadThatACutRunOwes(t *testing.T) {
	forEachLogin(t, func(h *host) {
		h.put("/var/www/app/index.html", "the application")
		h.ends("changed", "caddy", "TLS=off")
		site := []string{"caddy:spa", "DOMAIN=app.test", "ROOT=/var/www/app"}
		h.cutShort("runuser", "validate", site...)
		h.sh("test -e /etc/caddy/nopy/app.test.caddy")
		h.converges(site...)
		h.serves("the application", "http://app.test/")

		h.sh("useradd -m bob; echo bob:bobs-password | chpasswd")
		h.cutShort("sshd", "-t", "armor:ssh")
		h.converges("armor:ssh")
		if h.acceptsPassword("bob", "bobs-password") {
			h.Error("sshd was not restarted")
		}
	})
}

func TestHostUndoesTheChangeOfAKilledRun(t *testing.T) {
	h := boot(t, "root")
	h.install("ufw")
	h.keeps("ufw status; ufw show added", func() {
		h.cutShort("systemctl", "ufw.service", "armor:ufw")
		h.expect("ufw status | head -n 1", "Status: active")
		h.undoesByItself()
	})
}
