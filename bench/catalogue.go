package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// catalogue is a generated project, with a Taskfile and a justfile of the same graph.
type catalogue struct {
	w      *workspace
	folder string
	cubes  []cube
	// chain is the length of each run of cubes in which one needs the one before.
	chain int
}

func newCatalogue(w *workspace, folder string, size, chain int) catalogue {
	c := catalogue{w: w, folder: folder, chain: chain}
	var taskfile, justfile strings.Builder
	taskfile.WriteString("version: '3'\ntasks:\n")
	for n := range size {
		next := cube{number: n}
		if n%chain > 0 {
			next.needs = c.cubes[n-1].name()
		}
		c.cubes = append(c.cubes, next)
		for file, text := range map[string]string{"manifest.mjs": manifest, "deploy.py": deployScript, "app.conf.j2": settingsTemplate} {
			w.write(c.path(next.folder(), file), next.fill(text))
		}
		// The peers get finished commands, with no variables to expand or check.
		command := shellescape.QuoteCommand(c.pyinfra([]string{"@local"}, next))
		fmt.Fprintf(&taskfile, next.fill("  <name>:\n    desc: Configure the service on port <port>\n    deps: [<needs>]\n    cmds: [%q]\n"), command)
		fmt.Fprintf(&justfile, next.fill("# Configure the service on port <port>\n<name>: %s\n    %s\n\n"), next.needs, command)
	}
	w.write(c.path("Taskfile.yml"), taskfile.String())
	w.write(c.path("justfile"), justfile.String())
	lock := filepath.Base(w.dir) // as `nopy init` writes one
	w.closers = append(w.closers, func() { _ = os.RemoveAll("/tmp/nopy-lock-" + lock) })
	c.configure(lock)
	return c
}

func (c catalogue) configure(lock string) {
	c.writeJSON(".nopyrc.json", map[string]any{"cubeDirs": []string{"cubes"}, "lock": lock, "env": map[string]string{"ROOT": c.root()}})
}

func (c catalogue) path(parts ...string) string { return c.w.path(c.folder, filepath.Join(parts...)) }

// root is where deploys write, in a folder for each host.
func (c catalogue) root() string { return c.w.path("deployed") }

func (c catalogue) writeJSON(file string, value any) {
	text, err := json.MarshalIndent(value, "", "  ")
	c.w.note(err)
	c.w.write(c.path(file), string(text))
}

// pyinfra returns the plain command that deploys some cubes in one call.
func (c catalogue) pyinfra(target []string, cubes ...cube) []string {
	args := slices.Concat([]string{"pyinfra"}, target, []string{"-y", "--data", "ROOT=" + c.root()})
	var scripts []string
	for _, cube := range cubes {
		args = append(args, cube.data()...)
		scripts = append(scripts, filepath.Join(cube.folder(), "deploy.py"))
	}
	return append(args, scripts...)
}

func (c catalogue) command(name string, verify func(string) error, args ...string) *runner {
	return &runner{name: name, dir: c.path(), args: args, verify: verify}
}

// planned returns the chain in the middle of the catalogue. Naming its last cube plans it all.
func (c catalogue) planned() []cube {
	first := len(c.cubes) / c.chain / 2 * c.chain
	return c.cubes[first : first+c.chain]
}

func (c catalogue) goal() string { return c.planned()[c.chain-1].name() }

func (c catalogue) printOnly() *runner {
	return c.command("nopy -P", mentions(c.planned()), "nopy", "install", c.goal(), "--host", "@local", "-D", "-P")
}

func (c catalogue) graph() *runner {
	return c.command("nopy graph", mentions(c.planned()), "nopy", "graph", c.goal())
}

func (c catalogue) peer(program, dryRun string) *runner {
	return c.command(program+" "+dryRun, mentions(c.planned()), program, dryRun, c.goal())
}

func (c catalogue) installZod() {
	if err := os.CopyFS(c.path("node_modules", "zod"), os.DirFS(c.w.zod)); err != nil {
		c.w.note(fmt.Errorf("cannot copy zod from -zod %q: %w", c.w.zod, err))
	}
}

// recordHistory writes a full history, of one run for each cube that it returns.
func (c catalogue) recordHistory() []cube {
	var entries []map[string]any
	for _, cube := range c.cubes[:10] {
		name, timestamp := cube.name()+" → @local", "2026-01-01T12:00:00.000Z"
		entries = append(entries, map[string]any{
			"id": fmt.Sprint("run", cube.number), "name": name, "timestamp": timestamp,
			"session": map[string]any{
				"version": "1.0.0", "name": name, "timestamp": timestamp, "hosts": []string{"@local"}, "auth": map[string]string{"method": "ssh"},
				"cubes": []any{map[string]any{"key": cube.name(), "variables": map[string]any{"ROOT": c.root(), cube.fill("<KEY>_PORT"): cube.port()}}},
			},
		})
	}
	c.writeJSON(".nopy.history.json", map[string]any{"entries": entries})
	return c.cubes[:10]
}

// mentions accepts output that names these cubes and no others.
func mentions(cubes []cube) func(string) error {
	return func(outputFile string) error {
		output, err := os.ReadFile(outputFile)
		if err != nil {
			return err
		}
		named := slices.Compact(slices.Sorted(slices.Values(cubeName.FindAllString(string(output), -1))))
		if !slices.EqualFunc(named, cubes, func(name string, c cube) bool { return name == c.name() }) {
			return fmt.Errorf("the output names %d cubes, not the %d from %s on", len(named), len(cubes), cubes[0].name())
		}
		return nil
	}
}

func prints(pattern string) func(string) error {
	return func(outputFile string) error {
		output, err := os.ReadFile(outputFile)
		if err == nil && !regexp.MustCompile(pattern).Match(output) {
			return fmt.Errorf("the output does not match %s", pattern)
		}
		return err
	}
}
