//go:build library

package library

import "testing"

func TestUsers(t *testing.T) {
	forEachLogin(t, func(h *host) {
		const first, second = `Zebra77 it's: "$(id)" \n ü `, "007007"
		key, public := h.newKey("alice")

		h.refuses("there is no group wheel", "user:add", "USER=alice", "GROUPS=wheel")
		h.expect("getent passwd alice || echo absent", "absent")

		add := []string{"user:add", "USER=alice", "GROUPS=adm,staff", "PUBKEY=" + public + "\n"}
		h.with("NOPY_SECRET_PASSWORD", first).ends("changed", add...)
		h.keeps("getent shadow alice", func() { h.with("NOPY_SECRET_PASSWORD", first).ends("unchanged", add...) })
		h.sh(`getent shadow alice | grep '^alice:\$y\$'`)
		h.neverSent("Zebra77", "chpasswd")
		h.neverSent(sudoPassword, "chpasswd")
		if got := h.asUser("alice", key, "id -nG; echo $SHELL"); got != "alice adm staff\n/bin/bash" {
			h.Errorf("alice logs in to %q", got)
		}
		if !h.acceptsPassword("alice", first) {
			h.Error("the password of alice does not log in")
		}

		h.previews("Add alice to the group audio", "user:edit", "USER=alice", "GROUPS=audio", "GROUPS_ABSENT=adm video")
		h.expect("id -nG alice", "alice audio staff")
		h.with("NOPY_SECRET_PASSWORD", second).converges("user:edit", "USER=alice")
		if !h.acceptsPassword("alice", second) {
			h.Error("the new password of alice does not log in")
		}
		h.refuses("there is no user alcie", "user:edit", "USER=alcie", "GROUPS=adm")
		h.refuses("primary group", "user:edit", "USER=alice", "GROUPS_ABSENT=alice")

		// Debian has a group of this name already.
		h.previews("Add the user operator", "user:add", "USER=operator", "LOGIN_SHELL=/bin/sh")
		h.expect("getent shadow operator | cut -d: -f2; getent passwd operator | cut -d: -f7", "*\n/bin/sh")
	})
}

func TestAuthorize(t *testing.T) {
	forEachLogin(t, func(h *host) {
		key, public := h.newKey("new")
		oldKey, oldPublic := h.newKey("old")
		h.put("/root/old.pub", oldPublic)
		h.sh(`useradd -m -d /srv/bob bob; mkdir ~bob/.ssh
			printf %s "no-pty $(cat /root/old.pub)" >~bob/.ssh/authorized_keys; chown -R bob: ~bob`)

		h.previews("+ "+public, "ssh:authorize", "USER=bob", "PUBKEY="+oldPublic+"\n"+public)
		h.expect("cat ~bob/.ssh/authorized_keys", "no-pty "+oldPublic+"\n"+public)
		for _, key := range []string{key, oldKey} {
			if got := h.asUser("bob", key, "whoami"); got != "bob" {
				h.Errorf("%s: %s", key, got)
			}
		}

		restricted := `restrict,command="echo only this" ` + oldPublic
		h.converges("ssh:authorize", "USER=bob", "PUBKEY="+restricted)
		h.expect("cat ~bob/.ssh/authorized_keys", public+"\n"+restricted)
		if got := h.asUser("bob", oldKey, "whoami"); got != "only this" {
			h.Errorf("the restricted key gets %q", got)
		}

		h.keeps("cat /etc/passwd ~bob/.ssh/authorized_keys; ls /home", func() {
			h.refuses("is damaged", "ssh:authorize", "USER=bob", "PUBKEY="+public[:60])
			h.refuses("there is no user bbo", "ssh:authorize", "USER=bbo", "PUBKEY="+public)
		})

		// A user's link must not make root write where the user cannot.
		h.sh("runuser -u bob -- ln -sf /etc/motd ~bob/.ssh/authorized_keys")
		h.keeps("ls -l /etc/motd; cat /etc/motd", func() {
			h.refuses("Permission denied", "ssh:authorize", "USER=bob", "PUBKEY="+public)
		})
	})
}

func TestKeygen(t *testing.T) {
	forEachLogin(t, func(h *host) {
		h.sh("useradd -m bob")
		h.previews("Generate ~bob/.ssh/id_github", "ssh:keygen", "USER=bob", "SUFFIX=github", "EMAIL=o'brien; id@example.test")
		h.expect("cd ~bob/.ssh; stat -c '%U %a' . id_github; ssh-keygen -yf id_github | cut -d ' ' -f 1,3-",
			"bob 700\nbob 600\nssh-ed25519 o'brien; id@example.test")
		h.keeps("cat ~bob/.ssh/id_*", func() {
			h.ends("unchanged", "ssh:keygen", "USER=bob", "SUFFIX=github", "ALGORITHM=rsa")
		})
		h.sh("mv ~bob/.ssh/id_github ~bob")
		h.refuses("without its private key", "ssh:keygen", "USER=bob", "SUFFIX=github")
	})
}

func TestKeyman(t *testing.T) {
	forEachLogin(t, func(h *host) {
		key, public := h.newKey("id_deploy")
		h.put("/root/deploy.pub", public)
		h.sh("useradd -m bob; cat /root/deploy.pub >>/root/.ssh/authorized_keys")

		upload := []string{"ssh:keyman", "USER=bob", "KEY_NAME=id_deploy", "HOSTS=localhost:" + sshPort}
		h.conceals(local(h.T, "sed", "-n", "4p", key), ".ssh/id_deploy", upload...)
		h.expect("runuser -u bob -- ssh -o BatchMode=yes -p "+sshPort+" root@localhost whoami", "root")
		h.expect("runuser -u bob -- ssh -TG localhost | grep ^stricthost", "stricthostkeychecking ask")
		h.neverSent(local(h.T, "sed", "-n", "4p", key), ".ssh/id_deploy")

		local(h.T, "rm", key, key+".pub")
		h.refuses("cannot read", upload...)
		h.newKey("id_deploy")
		h.keeps("cat ~bob/.ssh/id_deploy", func() { h.refuses("holds a different key", upload...) })
		h.ends("changed", append(upload, "OVERWRITE=true")...)
		h.expect("cat ~bob/.ssh/id_deploy", local(h.T, "cat", key))
		h.refuses("no SSH server answers", "ssh:keyman", "USER=bob", "KEY_NAME=id_deploy", "HOSTS=localhost:2")
	})
}
