//go:build library

package library

import (
	"testing"
	"time"
)

const (
	lockOut     = "would lock"
	transaction = "/var/lib/nopy-undo/pending"
)

// undoesByItself spares a test the minute for which the host waits for a proof.
func (h *host) undoesByItself() {
	h.Helper()
	h.sh("echo 0 >" + transaction + "/deadline")
	if !eventually(func() bool { return h.sh("test -d "+transaction+" || echo undone") == "undone" }) {
		h.Fatal("the host did not undo the change")
	}
}

func TestPasswordLoginWithAnotherPersonsKey(t *testing.T) {
	h := boot(t, "admin")
	_, public := h.newKey("someone-else")
	h.put("/home/admin/.ssh/authorized_keys", public)
	byPassword := h.with("NOPY_SSH_PASSWORD", sudoPassword)
	byPassword.key = ""

	h.keeps("ls /etc/ssh; cat /etc/ssh/sshd_config", func() {
		byPassword.refuses(lockOut, "armor:ssh")
		// Nothing hurries the host here.
		if !within(100*time.Second, func() bool { time.Sleep(2 * time.Second); return h.acceptsPassword("admin", sudoPassword) }) {
			t.Error("admin is locked out")
		}
	})
}

func TestOwnAccountStaysUsable(t *testing.T) {
	forEachLogin(t, func(h *host) {
		user := "USER=" + h.login
		h.keeps("getent passwd "+h.login+"; id "+h.login+"; cat ~"+h.login+"/.ssh/authorized_keys", func() {
			h.refuses(lockOut, "user:add", user, "LOGIN_SHELL=/usr/sbin/nologin", "GROUPS=adm")
			if h.login == "admin" {
				h.refuses(lockOut, "user:edit", user, "GROUPS_ABSENT=sudo")
				h.refuses(lockOut, "ssh:authorize", user, `PUBKEY=command="true" `+local(h.T, "cat", h.key+".pub"))
				h.undoesByItself()
				h.removal().refuses(lockOut, "user:edit", user, "GROUPS=sudo")
				h.removal().refuses(lockOut, "ssh:authorize", user, "PUBKEY="+local(h.T, "cat", h.key+".pub"))
				h.undoesByItself()
			}
			h.removal().refuses("would lock you out", "user:add", user)
		})

		h.converges("user:add", user, "LOGIN_SHELL=/bin/sh", "GROUPS=adm")
		h.with("NOPY_SECRET_PASSWORD", "Zebra77-new").ends("changed", "user:edit", user)
		h.with("NOPY_SUDO_PASSWORD", "Zebra77-new").with("NOPY_SECRET_PASSWORD", "Zebra77-new").ends("unchanged", "user:edit", user)
		h.neverSent("Zebra77", "chpasswd")
		h.expect("ls -A /var/lib/nopy-undo; find /etc/systemd -name 'nopy*'", "lock")
	})
}

func TestOwnPasswordIsPutBack(t *testing.T) {
	h := boot(t, "admin")
	h.sh("mv /run/systemd/system /run/systemd/hidden") // A host without systemd undoes it too.
	byPassword := h.with("NOPY_SSH_PASSWORD", sudoPassword).with("NOPY_SECRET_PASSWORD", "another password")
	byPassword.key = ""
	byPassword.refuses(lockOut, "user:edit", "USER=admin")
	h.undoesByItself()
	if !h.acceptsPassword("admin", sudoPassword) {
		t.Error("the old password does not log in")
	}
}

func TestUnitsThatBarLogins(t *testing.T) {
	h := boot(t, "admin")
	for _, unit := range []string{"ssh", "sshd"} {
		h.refuses("could lock admin out", "service:autostart", "SERVICE_NAME="+unit, "AUTOSTART=false")
	}
	h.removal().refuses("could lock admin out", "service:autostart", "APP=ssh")
	h.put("/etc/systemd/system/curfew.service", "[Service]\nType=oneshot\nRemainAfterExit=yes\n"+
		"ExecStart=touch /etc/nologin\nExecStop=rm /etc/nologin\n[Install]\nWantedBy=multi-user.target")
	h.refuses(lockOut, "service:autostart", "APP=curfew")

	// As at a boot, which ends the waiting process and starts what multi-user.target wants.
	h.sh("systemctl stop 'run-*.service'; systemctl daemon-reload; systemctl start multi-user.target")
	if !eventually(func() bool { return h.asUser("admin", h.key, "whoami") == "admin" }) {
		t.Error("admin is locked out")
	}
	h.expect("systemctl is-enabled curfew ssh", "disabled\nenabled")
}

func TestFirewallThatBarsTheLogin(t *testing.T) {
	h := boot(t, "root")
	h.install("ufw")
	h.sh("ufw allow from " + otherAddress + " to any port " + sshPort)
	h.from = otherAddress
	h.keeps("ufw status; ufw show added", func() {
		h.refuses(lockOut, "armor:ufw")
		h.undoesByItself()
	})
	h.expectOpen(testsAddress, map[string]bool{sshPort: true})

	h.sh("ufw allow " + sshPort + "/tcp; ufw --force enable")
	h.keeps("ufw status", func() {
		h.refuses(lockOut, "armor:ufw", "CLOSE_PORTS="+sshPort+"/tcp")
		h.undoesByItself()
	})
}

func TestFail2banThatBansTheLogin(t *testing.T) {
	h := boot(t, "root")
	h.failLogins(testsAddress)
	h.refuses(lockOut, "armor:fail2ban", "MAX_RETRIES=2")
	h.converges("armor:fail2ban", "MAX_RETRIES=2", "IGNORE_IPS="+testsAddress)

	// The package is installed again over the configuration that it left.
	h.removal().ends("changed", "armor:fail2ban")
	h.ends("changed", "armor:fail2ban", "IGNORE_IPS="+testsAddress)
	h.sh("fail2ban-client status sshd")
}

func TestRemovalThatBarsTheKey(t *testing.T) {
	h := boot(t, "admin")
	h.ends("changed", "armor:ssh")
	h.put("/etc/ssh/sshd_config.d/keys.conf", "PubkeyAuthentication no")
	h.keeps("cat /etc/ssh/sshd_config /etc/ssh/sshd_config.nopy", func() {
		// No key logs in until the host has undone it, so nothing can hurry it.
		h.removal().refuses(lockOut, "armor:ssh")
		if !within(100*time.Second, func() bool { time.Sleep(5 * time.Second); return h.asUser("admin", h.key, "whoami") == "admin" }) {
			t.Fatal("admin is locked out")
		}
	})
}

func TestOwnSudoRuleStaysUsable(t *testing.T) {
	h := boot(t, "admin")
	h.ends("changed", "user:sudo", "USER=admin", "NOPASSWD=true")
	h.sh("gpasswd -d admin sudo")
	h.env = nil
	h.keeps("cat /etc/sudoers.d/nopy-admin", func() {
		h.removal().refuses(lockOut, "user:sudo", "USER=admin")
		h.refuses(lockOut, "user:sudo", "USER=admin", "NOPASSWD=true", "COMMANDS=/usr/bin/id")
		h.refuses(lockOut, "user:sudo", "USER=admin")
		h.undoesByItself()
	})
}

func TestKernelParameterThatBarsTheLogin(t *testing.T) {
	h := boot(t, "root")
	h.install("nftables")
	// As a router on the way would, for new connections.
	h.sh(`nft 'add table router; add chain router out { type filter hook output priority 0; }
		add rule router out ip daddr ` + testsAddress + ` ip ttl 1 tcp flags & syn == syn drop'`)
	h.from = otherAddress
	h.keeps("sysctl net.ipv4.ip_default_ttl; ls /etc/sysctl.d", func() {
		h.refuses(lockOut, "admin:sysctl", "SETTINGS=net.ipv4.ip_default_ttl=1")
		h.undoesByItself()
	})
}
