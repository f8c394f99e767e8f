package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// keptMasters times a command with and without an ssh config that keeps its master connections.
func keptMasters(w *workspace) trial {
	on := w.sshHosts(1, near)
	sockets, err := os.MkdirTemp("/tmp", "masters") // a socket's path must be short
	w.note(err)
	w.closers = append(w.closers, func() {
		open, _ := filepath.Glob(filepath.Join(sockets, "*"))
		for _, socket := range open {
			_ = exec.Command("ssh", "-S", socket, "-O", "exit", on.names[0]).Run() // else it ends by itself
		}
		os.RemoveAll(sockets)
	})
	withConfig := func(name, folder, sshConfig string) *runner {
		c := catalogue{w: w, folder: folder}
		w.write(c.path("ssh_config"), sshConfig)
		w.write(c.path(".nopyrc.json"), `{"env": {"ssh_config_file": "ssh_config"}}`)
		return c.command(name, prints(`\Aanswer\n\z`), "nopy", "exec", "--host", on.spec(on.names[0]), "--ssh-key", on.keyFile, "--", "echo answer")
	}
	kept := withConfig("nopy with a kept master", "kept", fmt.Sprintf("ControlMaster auto\nControlPersist 60\nControlPath %s/%%C\n", sockets))
	fresh := withConfig("nopy with a new login", "fresh", "")
	return trial{runners: []*runner{kept, fresh}, targets: []target{faster(kept, fresh, 2)}}.warmedByItself()
}
