//go:build library

package library

import (
	"strings"
	"testing"
)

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
		h.previews("Add the user operator", "user:add", "USER=operator", "GROUPS=operator", "LOGIN_SHELL=/bin/sh")
		h.expect("getent shadow operator | cut -d: -f2; getent passwd operator | cut -d: -f7", "*\n/bin/sh")

		h.removes("Take alice out of the group audio", "user:edit", "USER=alice", "GROUPS=audio")
		h.expect("id -nG alice", "alice staff")
	})
}

func TestUserRemoval(t *testing.T) {
	forEachLogin(t, func(h *host) {
		h.sh(`useradd -m alice; runuser -u alice -- sh -c 'echo mine >~/diary'
			mkdir -p /etc/sudoers.d; touch /etc/sudoers.d/nopy-alice; systemd-run -u nap --uid alice sleep 1000`)
		h.removal().refuses("it is a system account", "user:add", "USER=www-data", "PURGE=true")
		h.removal().refuses("alice still runs sleep", "user:add", "USER=alice")
		h.sh("systemctl stop nap")

		h.removes("Remove the user alice", "user:add", "USER=alice")
		// bob gets the number that alice had.
		h.expect(`getent passwd alice || cat /home/alice/diary; test ! -e /etc/sudoers.d/nopy-alice
			useradd -m bob; stat -c %U /home/alice/diary; runuser -u bob -- cat /home/alice/diary 2>/dev/null || echo closed`,
			"mine\nbob\nclosed")
		h.ends("changed", "user:add", "USER=alice")
		h.expect("stat -c %U:%G ~alice ~alice/diary", "alice:alice\nalice:alice")

		h.removal().converges("user:add", "USER=alice", "PURGE=true")
		h.sh("test ! -e /home/alice; useradd -d /home/bob twin")
		h.removal().ends("changed", "user:add", "USER=bob", "PURGE=true")
		h.sh("test -e ~twin/.profile")
	})
}

func TestSudo(t *testing.T) {
	forEachLogin(t, func(h *host) {
		h.sh("useradd -m b.ob; useradd carol")
		sudo := func(command string) string {
			return "runuser -u b.ob -- sudo -n " + command + " 2>/dev/null || echo refused"
		}
		h.previews(`+ "b.ob" ALL=("root") NOPASSWD: /usr/bin/id -un`,
			"user:sudo", "USER=b.ob", "NOPASSWD=true", "COMMANDS=/usr/bin/id -un, /usr/bin/echo a=b:c #d")
		h.expect("visudo -cq; "+sudo("id -un")+"; "+sudo("echo a=b:c '#d'")+"; "+sudo("echo a=b:c")+"; "+sudo("id"),
			"root\na=b:c #d\nrefused\nrefused")

		h.keeps("ls /etc/sudoers.d; cat /etc/sudoers.d/*", func() {
			h.refuses("syntax error", "user:sudo", "USER=b.ob", "COMMANDS=/usr/bin/ now")
			h.refuses("there is no user crol", "user:sudo", "USER=b.ob", "RUN_AS=crol")
		})
		h.ends("changed", "user:sudo", "USER=b.ob", "RUN_AS=carol", "NOPASSWD=true")
		h.expect(sudo("-u carol id -un")+"; "+sudo("id -un"), "carol\nrefused")

		h.removes(`- "b.ob" ALL=`, "user:sudo", "USER=b.ob")
		h.expect(sudo("-u carol id -un"), "refused")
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

		h.removes("- "+restricted, "ssh:authorize", "USER=bob", "PUBKEY="+oldPublic)
		h.expect("cat ~bob/.ssh/authorized_keys", public)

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
		if kept := h.removal().deploy("ssh:keygen", "USER=bob", "SUFFIX=github"); !kept.Success || !strings.Contains(kept.output, "PURGE=true deletes it") {
			h.Errorf("want a word that the key stays\n%s", kept.output)
		}
		h.removes("Will remove .ssh/id_github", "ssh:keygen", "USER=bob", "SUFFIX=github", "PURGE=true")
		h.expect("ls ~bob/.ssh", "")

		h.sh("touch ~bob/.ssh/id_github.pub")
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
		h.keeps("cat ~bob/.ssh/id_deploy", func() {
			h.refuses("holds a different key", upload...)
			h.removal().refuses("is no copy of it", upload...)
		})
		h.ends("changed", append(upload, "OVERWRITE=true")...)
		h.expect("cat ~bob/.ssh/id_deploy", local(h.T, "cat", key))
		h.refuses("no SSH server answers", "ssh:keyman", "USER=bob", "KEY_NAME=id_deploy", "HOSTS=localhost:2")

		h.sh("printf 'Host other\\n    User git\\n' >>~bob/.ssh/config")
		h.removes("- Host localhost", "ssh:keyman", "USER=bob", "KEY_NAME=id_deploy")
		h.expect("cd ~bob/.ssh; ls; cat config", "config\nknown_hosts\nHost other\n    User git")
	})
}
