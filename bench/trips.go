package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

// nothing is a cube that only logs in. What another command takes beyond it is the traffic of its own work.
func nothing(w *workspace, on hosts) *runner {
	return newScript(w, "nothing", on, "").nopy(nil, func() error { return nil })
}

// cubeTrips counts by the difference between many cubes and one.
func cubeTrips(w *workspace) trial {
	many := newDeployment(w, w.size(20, 3), w.sshHosts(1, near))
	one := many
	one.cubes = many.cubes[:1]
	further := len(many.cubes) - 1

	checking := func(d deployment, name string) *runner {
		r := d.nopy()
		r.name, r.args = name, slices.Concat(r.args, []string{"--check"})
		many.expectNoChange(r)
		return r
	}
	first, all := one.nopy(), many.nopy()
	first.name, all.name = "nopy, one new cube", "nopy, new cubes"
	checkFirst, checkAll := checking(one, "nopy --check, one cube"), checking(many, "nopy --check")
	runners := []*runner{first, all, checkFirst, checkAll}
	return trial{warmUps: runners, runners: runners, targets: []target{
		tripsBeyond("for a new small cube", all, first, further, 2),
		tripsBeyond("for --check of a cube that was checked before", checkAll, checkFirst, further, 1.5),
	}}
}

// manyFiles sets rsync beside the sync alone, since it renders no template.
func manyFiles(w *workspace) trial {
	source, copied, pages := w.path("source"), w.path("copied"), w.path("pages")
	for n := range w.size(100, 10) {
		w.write(fmt.Sprintf("%s/folder%d/file%d", source, n%10, n), strings.Repeat(fmt.Sprintln("line of file", n), 100))
	}
	count := w.size(50, 5)
	for n := range count {
		w.write(w.path("rendered", fmt.Sprint(n)), fmt.Sprintln("page", n))
	}
	w.write(w.path("page.j2"), "page {{ number }}\n")
	on := w.sshHosts(1, near)
	sync := fmt.Sprintf("files.sync(src=%q, dest=%q)\n", source, copied)
	templates := fmt.Sprintf("for number in range(%d):\n    files.template(src=%q, dest=f'%s/{number}', number=number)", count, w.path("page.j2"), pages)

	reset, synced := succeeds("rm", "-rf", copied, pages), succeeds("diff", "-r", source, copied)
	both := twice(newScript(w, "sync-and-templates", on, sync+templates).nopy(reset, func() error {
		if err := synced(); err != nil {
			return err
		}
		return succeeds("diff", "-r", w.path("rendered"), pages)()
	}))
	alone := newScript(w, "sync", on, sync)
	ssh := fmt.Sprintf("ssh -F %s -i %s -p %d -o UserKnownHostsFile=%s", os.DevNull, on.keyFile, on.port, w.path("home", ".ssh", "known_hosts"))
	nopy := twice(alone.nopy(reset, synced))
	rsync := twice(alone.runner("rsync", reset, synced, "rsync", "-a", "-e", ssh, source+"/", on.user+"@"+on.names[0]+":"+copied))
	base := nothing(w, on)
	return trial{warmUps: []*runner{base}, runners: slices.Concat([]*runner{base}, both, nopy, rsync), targets: []target{
		tripsBeyond("for the sync and the templates", both[0], base, 1, 15),
		faster(nopy[0], rsync[0], noTarget), faster(nopy[1], rsync[1], noTarget),
	}}
}

// applicationServer is the project of docs/application-server.md.
const applicationServer = `{"targets": {"shop": [
  ["db:postgres:database", {"DATABASE": "shop"}],
  ["app:release", {"APP": "shop", "SOURCE": "dist", "COMMAND": "./shop", "HEALTH_URL": "/health"}],
  ["caddy:proxy", {"DOMAIN": "shop.example.com", "BACKENDS": "127.0.0.1:8000", "HEALTH_PATH": "/health"}],
  ["backup:restic", {"REPOSITORY": "/mnt/backup", "PATHS": "/var/lib/shop", "DATABASES": "shop"}]
]}}`

func applicationRepeat(w *workspace) trial {
	on, asRoot := w.disposableHost(near)
	if w.err != nil {
		return trial{}
	}
	on.user = "root"
	base := nothing(w, on)
	w.write(w.path("shop", ".nopyrc.json"), applicationServer)
	w.write(w.path("shop", "dist", "shop"), "#!/bin/sh\nexec caddy respond --listen 127.0.0.1:$PORT served\n")
	w.note(os.Chmod(w.path("shop", "dist", "shop"), 0o755))
	w.note(asRoot("apt-get install -y --no-install-recommends caddy")())
	serves := asRoot("curl -fsS http://127.0.0.1:8000/health && systemctl is-active caddy postgresql restic-main.timer")
	repeat := &runner{name: "nopy, repeat", dir: w.path("shop"), verify: func(string) error { return serves() }, args: []string{
		"nopy", "shop", "-D", "TLS=internal", "RESTIC_PASSWORD=a long password", "--host", on.spec(on.names[0]), "--ssh-key", on.keyFile,
	}}
	// The first warm-up deploys, and the second is the run whose facts are remembered.
	return trial{warmUps: []*runner{repeat, repeat, base}, runners: []*runner{base, repeat}, targets: []target{
		tripsBeyond("for the repeat", repeat, base, 1, 20),
	}}
}
