package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"nopy/test/sshd"
)

// workspace is the folder of one row, with a home, a cache and a PATH of its own.
type workspace struct {
	options
	dir     string
	tools   toolbox
	closers []func()
	links   []*sshd.Proxy
	// err is the first failure in preparing the row.
	err error
}

func newWorkspace(o options, tools toolbox, name string) (*workspace, error) {
	parent, err := filepath.Abs(cmp.Or(o.keep, os.TempDir()))
	if err == nil {
		err = os.MkdirAll(parent, 0o755)
	}
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(parent, "nopy-"+name+"-")
	if err != nil {
		return nil, err
	}
	w := &workspace{options: o, dir: dir, tools: tools}
	for _, folder := range []string{"bin", "home", "cache"} {
		w.note(os.Mkdir(w.path(folder), 0o755))
	}
	for name, program := range tools {
		w.note(os.Symlink(program, w.path("bin", name)))
	}
	return w, nil
}

func (w *workspace) close() {
	for _, closer := range slices.Backward(w.closers) {
		closer()
	}
	if w.keep == "" {
		_ = os.RemoveAll(w.dir)
	}
}

func (w *workspace) note(err error) { w.err = cmp.Or(w.err, err) }

func (w *workspace) path(parts ...string) string {
	return filepath.Join(w.dir, filepath.Join(parts...))
}

func (w *workspace) write(path, content string) {
	w.note(os.MkdirAll(filepath.Dir(path), 0o755))
	w.note(os.WriteFile(path, []byte(content), 0o644))
}

func (w *workspace) size(full, small int) int {
	if w.small {
		return small
	}
	return full
}

// env leaves out version managers' shims, the ssh agent and every setting of the user's.
func (w *workspace) env() []string {
	return []string{"PATH=" + w.path("bin") + ":/usr/bin:/bin", "HOME=" + w.path("home"), "XDG_CACHE_HOME=" + w.path("cache"), "LANG=C.UTF-8"}
}

// cold makes a runner start without nopy's cache.
func (w *workspace) cold(r *runner) *runner {
	r.name += ", no cache"
	r.reset = func() error { return os.RemoveAll(w.path("cache")) }
	return r
}

// commands spells the runners for a shell.
func (w *workspace) commands(runners []*runner) string {
	lines := []string{"export " + shellescape.QuoteCommand(w.env())}
	for _, r := range runners {
		lines = append(lines, "# "+r.name, "cd "+shellescape.Quote(r.dir)+" && "+shellescape.QuoteCommand(r.args))
	}
	return strings.Join(lines, "\n")
}

// hosts says where to deploy. Without a port, that is this machine.
type hosts struct {
	names         []string
	port          int
	user, keyFile string
}

func (h hosts) spec(name string) string { return fmt.Sprintf("%s@%s:%d", h.user, name, h.port) }

func (h hosts) pyinfraTarget(inventory string) []string {
	target := []string{inventory}
	if h.port == 0 {
		return target
	}
	return append(target, "--user", h.user, "--port", fmt.Sprint(h.port), "--key", h.keyFile)
}

// sshHosts starts a server that every client already trusts. With a roundTrip, its traffic is counted.
func (w *workspace) sshHosts(count int, roundTrip time.Duration) hosts {
	server, err := sshd.Start(w.path("sshd"), sshd.Options{Addresses: count})
	if err != nil {
		w.note(fmt.Errorf("the row needs an OpenSSH server: %w", err))
		return hosts{names: make([]string, count)}
	}
	w.closers = append(w.closers, server.Stop)
	h := hosts{server.Addresses, server.Port, server.User, server.KeyFile}
	if roundTrip > 0 {
		h.port = w.link(server.Addr(0), roundTrip)
	}
	w.write(w.path("home", ".ssh", "known_hosts"), server.KnownHosts(h.port))
	return h
}
