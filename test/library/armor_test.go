//go:build library

package library

import (
	"net"
	"strings"
	"testing"
	"time"
)

// reaches says whether a port of the host accepts a connection from an address of the tests.
func reaches(from, port string) bool {
	dialer := net.Dialer{Timeout: time.Second, LocalAddr: &net.TCPAddr{IP: net.ParseIP(from)}}
	connection, err := dialer.Dial("tcp", net.JoinHostPort(hostAddress, port))
	return err == nil && connection.Close() == nil
}

func eventually(condition func() bool) bool { return within(30*time.Second, condition) }

func within(patience time.Duration, condition func() bool) bool {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		if condition() {
			return true
		}
	}
	return false
}

func TestArmorSSH(t *testing.T) {
	forEachLogin(t, func(h *host) {
		h.sh(`useradd -m bob; echo bob:bobs-password | chpasswd; cd /etc/ssh/sshd_config.d
			echo 'PasswordAuthentication yes' >00-aaa.conf
			printf 'Match User bob\nPasswordAuthentication yes\n' >60-bob.conf
			systemctl reload ssh`)
		if !eventually(func() bool { return h.acceptsPassword("bob", "bobs-password") }) {
			h.Fatal("passwords do not work to begin with")
		}

		h.previews("+ PasswordAuthentication no", "armor:ssh")
		if h.acceptsPassword("bob", "bobs-password") || h.acceptsPassword("admin", sudoPassword) {
			h.Error("a password still logs in")
		}

		h.sh("usermod -p '!' root")
		if h.login == "root" {
			h.refuses("refusing to disable PAM", "armor:ssh", "DISABLE_PAM=true")
		}
		h.sh("usermod -p '*' root")
		h.converges("armor:ssh", "DISABLE_PAM=true")
		h.expect("sshd -T | grep ^usepam", "usepam no")

		// The running sshd has not read this, and must not be told to.
		h.put("/etc/ssh/sshd_config.d/broken.conf", "NoSuchOption yes")
		h.keeps("cat /etc/ssh/sshd_config.nopy", func() {
			h.refuses("NoSuchOption", "armor:ssh", "DISABLE_PASSWORD=false")
		})

		h.sh("rm /etc/ssh/sshd_config.d/broken.conf")
		h.removes("- PasswordAuthentication no", "armor:ssh")
		h.expect("grep -r nopy /etc/ssh -l || true", "")
		if !h.acceptsPassword("bob", "bobs-password") {
			h.Error("passwords do not work again")
		}
	})
}

func TestArmorSSHNeedsAKey(t *testing.T) {
	h := boot(t, "admin")
	byPassword := h.with("NOPY_SSH_PASSWORD", sudoPassword)
	byPassword.key = ""
	refuses := func() {
		t.Helper()
		h.keeps("ls /etc/ssh; cat /etc/ssh/sshd_config", func() {
			byPassword.refuses("admin cannot log in with a key alone", "armor:ssh")
		})
	}
	h.sh("chmod 666 ~admin/.ssh/authorized_keys")
	refuses()
	h.sh("chmod 600 ~admin/.ssh/authorized_keys; sed -i 's/^/# /' ~admin/.ssh/authorized_keys")
	refuses()
	h.sh("rm -r ~admin/.ssh")
	refuses()
	if !h.acceptsPassword("admin", sudoPassword) {
		t.Error("admin is locked out")
	}
}

func TestArmorWithSocketActivatedSSH(t *testing.T) {
	h := boot(t, "root")
	h.put("/etc/systemd/system/ssh.socket.d/port.conf", "[Socket]\nListenStream=\nListenStream="+sshPort+"\nListenStream=2200")
	h.sh("rm /etc/ssh/sshd_config.d/port.conf; systemctl daemon-reload; systemctl disable --now ssh; systemctl start ssh.socket")
	h.converges("armor:ssh", "armor:ufw")
	if !reaches(testsAddress, "2200") {
		t.Error("the socket's second port is closed")
	}
}

// listen opens ports on the host.
func (h *host) listen() {
	h.Helper()
	h.put("/etc/systemd/system/open.service", "[Service]\nExecStart=/bin/sleep infinity")
	h.put("/etc/systemd/system/open.socket", "[Socket]\nListenStream=80\nListenStream=443\nListenStream=8080\nListenStream=8101")
	h.sh("systemctl start open.socket")
}

func (h *host) expectOpen(from string, want map[string]bool) {
	h.Helper()
	for port, open := range want {
		if reaches(from, port) != open {
			h.Errorf("port %s from %s: want open = %v\n%s", port, from, open, h.sh("ufw show added"))
		}
	}
}

func TestFirewall(t *testing.T) {
	forEachLogin(t, func(h *host) {
		h.listen()
		h.expectOpen(testsAddress, map[string]bool{"8080": true})

		h.previews("Allow SSH on "+sshPort+"/tcp", "armor:ufw")
		h.expectOpen(testsAddress, map[string]bool{sshPort: true, "80": true, "443": true, "8080": false})
		h.converges("armor:ufw", "ALLOW_HTTP=false", "ALLOW_PORTS=8080/tcp 8100:8110/tcp 60000:61000/udp")
		h.expectOpen(testsAddress, map[string]bool{sshPort: true, "80": false, "443": false, "8080": true, "8101": true})

		h.refuses("cannot close 8101", "armor:ufw", "CLOSE_PORTS=8101")
		h.converges("armor:ufw", "CLOSE_PORTS=8080/tcp 80/tcp")
		h.expectOpen(testsAddress, map[string]bool{"80": false, "443": true, "8080": false, "8101": true})

		h.removes("Turn the firewall off", "armor:ufw")
		h.expect("ufw status; ufw show added | tail -n 1", "Status: inactive\n(None)")
		h.expectOpen(testsAddress, map[string]bool{"8080": true})
	})
}

func TestFirewallOpensNoRestrictedPort(t *testing.T) {
	h := boot(t, "admin")
	h.listen()
	h.install("ufw")
	h.put("/etc/ufw/applications.d/door", "[Door]\ntitle=SSH\ndescription=SSH\nports="+sshPort+"/tcp")
	const allow = "ufw allow from " + testsAddress
	for _, test := range []struct {
		rules   string
		webOpen bool
	}{
		{allow + " to any port " + sshPort + " proto tcp; ufw --force enable", true},
		{allow + " to any app Door; " + allow + " to any port 80,443 proto tcp", false},
		{allow, false},
		{"ufw deny from " + otherAddress, false},
	} {
		h.sh("ufw --force reset; " + test.rules)
		h.converges("armor:ufw")
		h.removal().refuses("refusing to turn the firewall off", "armor:ufw")
		h.expectOpen(testsAddress, map[string]bool{sshPort: true, "443": true})
		h.expectOpen(otherAddress, map[string]bool{sshPort: false, "443": test.webOpen})
		if strings.Contains(test.rules, "443") {
			h.expect("ufw show added | grep -c udp || true", "0")
			h.refuses("refusing to open 80/tcp", "armor:ufw", "ALLOW_PORTS=80/tcp")
		}
	}
}

func (h *host) failLogins(from string) {
	h.Helper()
	for range 3 {
		if h.ssh("-o", "BatchMode=yes", "-b", from, "-i", h.key, "rooot@"+hostAddress, "true").Run() == nil {
			h.Fatal("want a failed login")
		}
	}
}

func TestFail2ban(t *testing.T) {
	forEachLogin(t, func(h *host) {
		h.previews("+ maxretry = 2", "armor:fail2ban", "MAX_RETRIES=2", "IGNORE_IPS="+testsAddress)
		h.sh("test ! -e /var/log/auth.log")
		h.failLogins(otherAddress)
		if !eventually(func() bool { return !reaches(otherAddress, sshPort) }) {
			h.Errorf("not banned:\n%s", h.sh("fail2ban-client status sshd; cat /var/log/fail2ban.log"))
		}
		h.expect("fail2ban-client get sshd banip", otherAddress)

		// An old ban outlasts a restart, although the new ban time would have ended it.
		h.sh(`systemctl stop fail2ban; python3 -c 'import sqlite3
with sqlite3.connect("/var/lib/fail2ban/fail2ban.sqlite3") as db: db.execute("update bips set timeofban = timeofban - 900")'
			systemctl start fail2ban`)
		if !eventually(func() bool { return h.sh("fail2ban-client get sshd banip 2>&1 || true") == otherAddress }) {
			h.Fatal("the ban did not come back")
		}
		h.ends("changed", "armor:fail2ban", "BAN_TIME=5m")
		h.removal().refuses("refusing to lift bans", "armor:fail2ban")
		h.put("/etc/fail2ban/jail.d/mine.local", "[DEFAULT]")
		h.removal().refuses("it also has jails in /etc/fail2ban/jail.d/mine.local", "armor:fail2ban", "PURGE=true")
		h.expect("rm /etc/fail2ban/jail.d/mine.local; fail2ban-client get sshd banip", otherAddress)

		h.removes("- maxretry = 5", "armor:fail2ban", "PURGE=true")
		if !reaches(otherAddress, sshPort) {
			h.Error("the ban outlasts the removal")
		}
	})
}
