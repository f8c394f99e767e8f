package main

import (
	"os"
	"os/exec"
	"path/filepath"
)

// onKeptMasters repeats a fleet's deploy while the masters of the last run are open. pyinfra cannot use them.
func onKeptMasters(w *workspace) trial {
	d := newDeployment(w, w.size(5, 1), w.sshHosts(w.size(50, 4), 0))
	sockets, err := os.MkdirTemp("/tmp", "nopy-masters-") // a socket's path must be short
	w.note(err)
	w.write(w.path("home", ".ssh", "config"), "ControlMaster auto\nControlPath "+sockets+"/%h\nControlPersist 10m\n")
	w.closers = append(w.closers, func() {
		for _, host := range d.hosts.names {
			_ = exec.Command(w.tools["ssh"], "-F", os.DevNull, "-S", filepath.Join(sockets, host), "-O", "exit", host).Run() // there may be none
		}
		_ = os.RemoveAll(sockets)
	})
	return d.against(d.singleCall(), true, 1.7)
}

// withoutForking starts a Python for each step, as nopy does on macOS.
func withoutForking(w *workspace) trial {
	d := newDeployment(w, w.size(20, 2), w.sshHosts(1, near))
	nopy, mitogen := d.nopy(), d.mitogen()
	nopy.name += ", not forking"
	nopy.args = append([]string{"sh", "-c", `NOPY_NO_FORK=1 exec "$@"`, "sh"}, nopy.args...)
	return d.trial([]*runner{nopy, mitogen}, faster(nopy, mitogen, 1.25))
}
