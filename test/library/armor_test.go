//go:build library

package library

import (
	"net"
	"testing"
	"time"
)

// reaches says whether a port of the host accepts a connection from an address of the tests.
func reaches(from, port string) bool {
	dialer := net.Dialer{Timeout: time.Second, LocalAddr: &net.TCPAddr{IP: net.ParseIP(from)}}
	connection, err := dialer.Dial("tcp", net.JoinHostPort(hostAddress, port))
	return err == nil && connection.Close() == nil
}

func eventually(condition func() bool) bool {
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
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

		h.converges("armor:ssh")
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

func TestFirewall(t *testing.T) {
	forEachLogin(t, func(h *host) {
		h.put("/etc/systemd/system/open.service", "[Service]\nExecStart=/bin/sleep infinity")
		h.put("/etc/systemd/system/open.socket", "[Socket]\nListenStream=80\nListenStream=443\nListenStream=8080")
		h.sh("systemctl start open.socket")
		expectOpen := func(want map[string]bool) {
			h.Helper()
			for port, open := range want {
				if reaches(testsAddress, port) != open {
					h.Errorf("port %s: want open = %v", port, open)
				}
			}
		}
		expectOpen(map[string]bool{"8080": true})
		if h.login == "admin" {
			// Rules that were left behind, and that would bar SSH once the firewall is on.
			h.install("ufw")
			h.sh("ufw deny " + sshPort + "; ufw deny " + sshPort + "/tcp")
		}

		h.converges("armor:ufw")
		expectOpen(map[string]bool{sshPort: true, "80": true, "443": true, "8080": false})
		h.converges("armor:ufw", "ALLOW_HTTP=false", "ALLOW_PORTS=8080/tcp")
		expectOpen(map[string]bool{sshPort: true, "80": false, "443": false, "8080": true})
	})
}

func TestFail2ban(t *testing.T) {
	forEachLogin(t, func(h *host) {
		h.converges("armor:fail2ban", "MAX_RETRIES=2", "IGNORE_IPS="+testsAddress)
		h.sh("test ! -e /var/log/auth.log")
		for range 3 {
			mistyped := h.ssh("-o", "BatchMode=yes", "-b", otherAddress, "-i", h.key, "rooot@"+hostAddress, "true")
			if mistyped.Run() == nil {
				h.Fatal("want a failed login")
			}
		}
		if !eventually(func() bool { return !reaches(otherAddress, sshPort) }) {
			h.Errorf("not banned:\n%s", h.sh("fail2ban-client status sshd; cat /var/log/fail2ban.log"))
		}
		h.expect("fail2ban-client get sshd banip", otherAddress)
	})
}
