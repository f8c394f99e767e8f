package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// systemRows starts the name of each row that reconfigures a system.
// They run only under test/library/run, in its folder and an empty network namespace.
const systemRows = "system"

func (r row) needsDisposableHost() bool { return strings.HasPrefix(r.name, systemRows) }

// disposableHost boots a host that lasts as long as the row, and is reached as a user with sudo over a link.
// asRoot makes a step that runs a script there, beside the link.
func (w *workspace) disposableHost(roundTrip time.Duration) (on hosts, asRoot func(script string) func() error) {
	image, state := os.Getenv("NOPY_LIBRARY_IMAGE"), os.Getenv("NOPY_LIBRARY_STATE")
	if image == "" {
		w.note(errors.New("it needs a disposable host: give bench/run only system rows, as root"))
		return hosts{}, nil
	}
	key := filepath.Join(state, "key")
	asRoot = func(script string) func() error {
		return succeeds("ssh", "-F", os.DevNull, "-i", key, "-p", "2222", "-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile="+os.DevNull, "root@192.0.2.2", script)
	}
	w.closers = append(w.closers, func() { _ = succeeds("./host", "down", state)() }) // test/library/run tries again
	w.note(succeeds("./host", "up", image, state)())
	if w.err != nil {
		return hosts{}, nil
	}
	w.note(succeeds("ip", "link", "set", "lo", "up")())
	w.note(asRoot(`apt-get update && apt-get install -y sudo && useradd -m admin && cp -r /root/.ssh ~admin && chown -R admin: ~admin &&
		echo 'admin ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/admin`)())
	w.write(w.path("home", ".ssh", "known_hosts"), "")
	return hosts{[]string{"127.0.0.1"}, w.link("192.0.2.2:2222", roundTrip), "admin", key}, asRoot
}

func system(w *workspace) trial {
	on, asRoot := w.disposableHost(far)
	if w.err != nil {
		return trial{}
	}
	w.note(asRoot(`printf '[Service]\nExecStart=sleep infinity\n[Install]\nWantedBy=multi-user.target\n' >/etc/systemd/system/idle@.service`)())

	var t trial
	for _, work := range []struct{ name, script, reset, verify string }{
		{
			"apt", `for name in ("tree", "unzip", "patch"): apt.packages(packages=[name], _sudo=True)`,
			"apt-get purge -y tree unzip patch", "dpkg -s tree unzip patch",
		},
		{
			"systemd", `for name in "abc": systemd.service(service=f"idle@{name}", enabled=True, _sudo=True)`,
			"systemctl disable --now idle@a idle@b idle@c", "for n in a b c; do systemctl is-active idle@$n && systemctl is-enabled idle@$n || exit; done",
		},
		{
			"users", `for name in ("ann", "bob", "cyd"): server.user(user=name, groups=["adm"], shell="/bin/sh", _sudo=True)`,
			"for n in ann bob cyd; do userdel -r $n; done; true", "id ann bob cyd && ls -d ~ann ~bob ~cyd",
		},
	} {
		t = newScript(w, work.name, on, work.script).versus(t, asRoot(work.reset), asRoot(work.verify))
	}
	return t
}
