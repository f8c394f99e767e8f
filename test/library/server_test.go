//go:build library

package library

import (
	"strings"
	"testing"
)

// swapTools keeps a list in place of the kernel's, which the host shares with the machine that runs the tests.
const swapTools = `#!/bin/sh
touch /run/swaps
case ${0##*/}$1 in
swapon--show=*) cat /run/swaps ;;
swapon*)
	[ ! -e /run/no-swap ] && [ "$(blkid -p -o value -s TYPE "$1") $(stat -c %a "$1")" = 'swap 600' ] || exit 1
	echo "$1 0" >>/run/swaps ;;
swapoff*) grep -q "^$1 " /run/swaps && sed -i "\,^$1 ,d" /run/swaps ;;
esac
`

func TestSystemSettings(t *testing.T) {
	forEachLogin(t, func(h *host) {
		for _, part := range []func(*host){setsTimezone, setsSysctl, addsSwap} {
			part(h)
		}
	})
}

func setsTimezone(h *host) {
	h.sh("ln -sf /usr/share/zoneinfo/Asia/Tokyo /etc/localtime")
	h.refuses("there is no time zone Europe/Zurch", "admin:timezone", "TIMEZONE=Europe/Zurch")
	h.previews("from Asia/Tokyo to Asia/Kolkata", "admin:timezone", "TIMEZONE=Asia/Kolkata")
	h.expect("date +%z", "+0530")
	// An alias of Europe/Prague.
	h.converges("admin:timezone", "TIMEZONE=Europe/Bratislava")
	h.removes("Go back to the time zone Asia/Tokyo", "admin:timezone")
	h.expect("date +%z", "+0900")
}

// Only net.* is the host's own.
func setsSysctl(h *host) {
	const values = "sysctl -n net.core.somaxconn net.ipv4.ip_local_port_range"
	const file = "/etc/sysctl.d/99-zz-nopy.conf"
	h.sh("sysctl net.core.somaxconn=100 net.ipv4.ip_local_port_range='30000 40000'")
	h.previews("+ net.core.somaxconn = 200", "admin:sysctl", "SETTINGS=net.core.somaxconn=200, net.ipv4.ip_local_port_range = 20000  50000")
	h.ends("changed", "admin:sysctl", "SETTINGS=net.core.somaxconn=300")
	h.expect(values, "300\n20000\t50000")
	h.expect("sysctl -q net.core.somaxconn=1; /lib/systemd/systemd-sysctl "+file+"; "+values, "300\n20000\t50000")

	h.keeps(values+"; cat "+file, func() {
		h.refuses("the kernel has no parameter net.core.somaxcon", "admin:sysctl", "SETTINGS=net.core.somaxcon=1")
		h.refuses(`does not take "many"`, "admin:sysctl", "SETTINGS=net.core.somaxconn=400 net.ipv4.ip_default_ttl=many")
	})

	h.removes("- net.core.somaxconn = 300", "admin:sysctl", "SETTINGS=net.core.somaxconn=200")
	h.expect(values, "100\n20000\t50000")
	h.removal().ends("changed", "admin:sysctl")
	h.expect(values+"; test ! -e "+file, "100\n30000\t40000")
}

func addsSwap(h *host) {
	h.put("/usr/sbin/swapon", swapTools)
	h.put("/usr/sbin/swapoff", swapTools)
	h.put("/etc/fstab", "# mine")
	const state = "cat /run/swaps /etc/fstab; find / -maxdepth 1 -name 'swapfile*' -printf '%p %s %m\\n'"
	h.previews("+ /swapfile none swap", "admin:swap", "SIZE=2M")
	h.ends("changed", "admin:swap", "SIZE=4M")
	h.ends("unchanged", "admin:swap")
	h.expect(state, "/swapfile 0\n# mine\n/swapfile none swap sw,nofail 0 0\n/swapfile 4194304 600")

	h.keeps(state+"; cat /etc/passwd", func() {
		h.refuses("is not a swap file", "admin:swap", "SWAP_FILE=/etc/passwd")
		h.removal().refuses("is not a swap file", "admin:swap", "SWAP_FILE=/etc/passwd")
		h.refuses("no room for /swapfile", "admin:swap", "SIZE=999999G")
		h.sh("touch /run/no-swap")
		h.refuses("cannot swap to /swapfile", "admin:swap", "SIZE=8M")
	})
	h.sh("echo /swapfile 999999999999999 >/run/swaps")
	h.removal().refuses("does not fit in memory", "admin:swap")
	h.sh("echo /swapfile 4096 >/run/swaps")

	h.removes("- /swapfile none swap", "admin:swap")
	h.expect(state, "# mine")
}

func TestTimer(t *testing.T) {
	forEachLogin(t, func(h *host) {
		const secret = `Zebra77 "it's" $HOME \n %h`
		h.sh("useradd -m bob")
		timer := []string{"service:timer", "TIMER=tidy", "USER=bob", `COMMAND=printf '%s\n' "$(id -un) 100% $TOKEN" >ran`}

		shown := h.with("NOPY_SECRET_TIMER_ENV", "A=1\nTOKEN="+secret).previews("+ OnCalendar=2150-01-01", append(timer, "SCHEDULE=2150-01-01")...)
		if strings.Contains(shown, "Zebra77") || !strings.Contains(shown, "Will create /etc/nopy-timers/tidy.env (mode 600)") {
			h.Errorf("want only the name of the file with the secret\n%s", shown)
		}
		h.expect("systemctl is-enabled tidy.timer; ls ~bob", "enabled")
		h.ends("changed", append(timer, "SCHEDULE=*:*:0/2")...)
		if !eventually(func() bool { return h.sh("cat ~bob/ran 2>&1 || true") == "bob 100% "+secret }) {
			h.Errorf("the command did not run\n%s", h.sh("cat ~bob/ran || true; journalctl -u tidy"))
		}
		h.neverSent("Zebra77", "tidy.env")
		h.ends("changed", append(timer, "SCHEDULE=2150-01-01", "RANDOM_DELAY=10m", "WORKING_DIR=/tmp")...)
		h.expect("systemctl start tidy; stat -c %U /tmp/ran; systemctl show --value -p RandomizedDelayUSec tidy.timer", "bob\n10min")

		h.ends("changed", "service:timer", "TIMER=tidy", "SCHEDULE=2150-01-01", "COMMAND=echo $UNSET >/tmp/before\r\nfalse | cat\r\ntouch /tmp/after")
		h.expect("systemctl start tidy 2>/dev/null || echo failed; test ! -e /tmp/after; ls /tmp/before; systemctl reset-failed tidy", "failed\n/tmp/before")

		h.keeps("cat /etc/nopy-timers/*; ls /etc/systemd/system; systemctl is-active ssh", func() {
			h.refuses("no calendar event", append(timer, "SCHEDULE=0 3 * * *")...)
			h.refuses("syntax error", "service:timer", "TIMER=tidy", "COMMAND=echo 'open")
			h.refuses("there is a unit ssh", "service:timer", "TIMER=ssh", "COMMAND=true")
			h.removal().refuses("there is a unit ssh", "service:timer", "TIMER=ssh", "COMMAND=true")
		})

		h.removes("- false | cat", timer...)
		h.expect("systemctl list-units --all --no-legend 'tidy.*'; find /etc /var/lib/systemd -name '*tidy*'", "")
	})
}

func TestRepositoryAndUpdates(t *testing.T) {
	forEachLogin(t, func(h *host) {
		vendor := h.standIn()
		addsRepository(h, vendor)
		installsUpdates(h, vendor)
	})
}

func addsRepository(h *host, vendor standIn) {
	const sources = "find /etc/apt -name '*extra*' -printf '%f %m\\n' | sort"
	vendor.repository("nodejs.org/private", "stable", "main", "../old.key", map[string]files{"tool": nil})
	vendor.repository("nodejs.org/private", "stable", "main", "../new.key", map[string]files{"tool": nil})
	repo := func(name, key string) []string {
		return []string{"apt:repo", "REPO_NAME=" + name, "REPO_URL=https://apt@nodejs.org/private", "SUITE=stable", "KEY_URL=https://nodejs.org/" + key}
	}
	member := h.with("NOPY_SECRET_APT_TOKEN", aptToken)

	h.refuses("401", repo("extra", "new.key")...)
	member.refuses("is not signed", repo("extra", "old.key")...)
	h.expect(sources, "")
	member.conceals("Zebra77", "/etc/apt/auth.conf.d/nopy-extra.conf", repo("extra", "new.key")...)
	h.expect(sources, "extra.list 644\nnopy-extra.conf 600\nnopy-extra.gpg 644")
	h.neverSent("Zebra77", "auth.conf.d")
	h.keeps("cksum /etc/apt/keyrings/*", func() { member.refuses("nodejs.org", repo("extra", "old.key")...) })
	member.ends("changed", "apt:repo", "REPO_NAME=extra", "REPO_URL=https://apt@nodejs.org/private", "SUITE=dists/stable/", "KEY_URL=https://nodejs.org/new.key")
	h.install("tool")
	member.ends("changed", repo("extra", "new.key")...)

	h.keeps("cat /etc/apt/sources.list.d/extra.list", func() {
		member.refuses("Skipping acquire", append(repo("extra", "new.key"), "COMPONENTS=stable")...)
	})
	h.refuses("is in /etc/apt/sources.list.d/extra.list already", repo("again", "new.key")...)
	h.put("/etc/apt/sources.list.d/mine.list", "# mine")
	h.removal().refuses("was not written by this cube", repo("mine", "new.key")...)
	h.removes("- deb [arch=", repo("extra", "new.key")...)
	h.expect(sources, "")
}

func installsUpdates(h *host, vendor standIn) {
	const address = "nodejs.org/security"
	suite, fixes := h.release()+"-security", map[string]files{}
	for _, name := range []string{"fixed", "held+1"} {
		h.put("/root/old/DEBIAN/control", control(name, "0.9"))
		h.sh("cd /root; dpkg-deb --build old; dpkg --install old.deb")
		fixes[name] = nil
	}
	vendor.repository(address, suite, "main", "noarmor", fixes)
	h.ends("changed", "apt:repo", "REPO_NAME=security", "REPO_URL=https://"+address, "SUITE="+suite, "KEY_URL=https://"+address+"/noarmor")

	// As some images have it.
	h.put("/etc/apt/apt.conf.d/99off", `APT::Periodic::Enable "0";`)
	h.sh("systemctl disable --now apt-daily-upgrade.timer")
	h.previews(`+ Unattended-Upgrade::Automatic-Reboot-Time "04:30"`, "apt:unattended", "SKIP_PACKAGES=held+* fix", "REBOOT_AT=04:30")
	h.expect("systemctl is-enabled apt-daily-upgrade.timer; systemctl start apt-daily-upgrade; dpkg-query -W fixed held+1",
		"enabled\nfixed\t1\nheld+1\t0.9")

	h.removes("- APT::Periodic::Enable", "apt:unattended")
	h.expect("command -v unattended-upgrade || find /etc/apt -name '*nopy-unattended'", "")
}
