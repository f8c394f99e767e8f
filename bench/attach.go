package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
)

// attachedData sends a file to a host and fetches it, through `nopy exec -i` and through ssh.
func attachedData(w *workspace) trial {
	source, copied := w.path("source"), w.path("copied")
	w.note(writeRandom(source, int64(w.size(1000, 20))*1e6))
	w.write(w.path("project", ".nopyrc.json"), "{}")
	on := w.sshHosts(1, 0)
	nopy := []string{w.tools["nopy"], "exec", "-i", "--host", on.spec(on.names[0]), "--ssh-key", on.keyFile, "--"}
	ssh := []string{w.tools["ssh"], "-i", on.keyFile, "-p", fmt.Sprint(on.port),
		"-o", "UserKnownHostsFile=" + w.path("home", ".ssh", "known_hosts"), on.user + "@" + on.names[0]}

	var t trial
	for _, way := range []struct{ name, redirection, file, command string }{
		{"to the host", "<", source, fmt.Sprintf("cat >%q", copied)},
		{"from the host", ">", copied, fmt.Sprintf("cat %q", source)},
	} {
		through := func(name string, program []string) *runner {
			return &runner{
				name: name + ", " + way.name, dir: w.path("project"),
				args:   slices.Concat([]string{"sh", "-c", `exec "$@" ` + way.redirection + `"$0"`, way.file}, program, []string{way.command}),
				reset:  func() error { return os.RemoveAll(copied) },
				verify: func(string) error { return succeeds("cmp", source, copied)() },
			}
		}
		ours, theirs := through("nopy exec -i", nopy), through("ssh", ssh)
		ours.watchMemory = true
		theirs.watchMemory = true // the watch costs time too
		t.runners = append(t.runners, ours, theirs)
		t.targets = append(t.targets, faster(ours, theirs, 0.8),
			atMost(ours.name+": own peak memory", " MB", 100, func() float64 { return ours.median(ownMemory) }))
	}
	return t
}

func writeRandom(path string, size int64) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.CopyN(file, rand.Reader, size)
	return errors.Join(err, file.Close())
}
