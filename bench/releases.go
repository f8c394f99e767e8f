package main

import (
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// oneFileChanged ships a tree of 38 MB that compresses to about half. rsync makes a new folder too, from the one before.
func oneFileChanged(w *workspace) trial {
	on, asRoot := w.disposableHost(near)
	if w.err != nil {
		return trial{}
	}
	w.note(asRoot("apt-get install -y rsync")())
	c := catalogue{w: w, folder: "project"}
	c.writeJSON(".nopyrc.json", map[string]bool{"builtinCubes": true})
	random, content := rand.NewChaCha8([32]byte{}), make([]byte, 9500)
	for n := range w.size(2000, 20) {
		_, _ = random.Read(content) // it cannot fail
		w.write(c.path("dist", fmt.Sprint("module", n%100), fmt.Sprint("file", n, ".js")), hex.EncodeToString(content))
	}
	builds := 0
	build := func() error {
		builds++
		return os.WriteFile(c.path("dist", "version"), fmt.Appendln(nil, builds), 0o644)
	}
	const checksums = "find . -type f -exec cksum {} + | LC_ALL=C sort | cksum"
	isIn := func(folder string) func(string) error {
		return func(string) error {
			want, err := exec.Command("sh", "-c", `cd "$0" && `+checksums, c.path("dist")).Output()
			if err != nil {
				return err
			}
			return asRoot(fmt.Sprintf(`cd %s && [ "$(%s)" = '%s' ]`, folder, checksums, strings.TrimSpace(string(want))))()
		}
	}
	nopy := c.command("nopy", isIn("/opt/shop/next/release"), "nopy", "install", "-D", "app:release", "APP=shop", "SOURCE=dist",
		"COMMAND=sleep infinity", "ACTIVATE=false", "--host", on.spec(on.names[0]), "--ssh-key", on.keyFile)
	nopy.reset = build
	ssh := shellescape.QuoteCommand([]string{
		"ssh", "-F", os.DevNull, "-i", on.keyFile, "-p", fmt.Sprint(on.port),
		"-o", "StrictHostKeyChecking=accept-new", "-o", "UserKnownHostsFile=" + w.path("home", ".ssh", "known_hosts"),
	})
	rsync := c.command("rsync", isIn("/srv/new"), "rsync", "-az", "--checksum", "--copy-dest=/srv/old", "--rsync-path=sudo rsync", "-e", ssh,
		"dist/", on.user+"@"+on.names[0]+":/srv/new")
	rsync.reset = func() error {
		w.note(build())
		w.note(asRoot("rm -rf /srv/old; mkdir -p /srv/new; mv /srv/new /srv/old")())
		return w.err
	}
	return trial{runners: []*runner{nopy, rsync}, targets: []target{sends(nopy, 500), sends(rsync, noTarget), faster(nopy, rsync, noTarget)}}.warmedByItself()
}
