package attach

import (
	"strings"
	"testing"
)

func TestOnlyTheAttachedTaskHasTheStreams(t *testing.T) {
	s := newSite(t, "", "")
	s.tasks(`{ id: 'greedy', run: 'cat; echo noise' },
		{ id: 'here', attach: true, dependencies: ['greedy'], run: ['read -r line; echo "first $line"', 'cat'] },
		{ id: 'there', remote: true, attach: true, dependencies: ['greedy'], run: ['read -r line; echo "first $line"', 'cat'] },
		{ id: 'root', remote: false, sudo: true, attach: true, dependencies: ['greedy'], run: ['read -r line; echo "first $line"', 'cat'] },`)
	for _, line := range []string{"here", "there --host db", "root"} {
		result := s.feed(strings.NewReader("one\ntwo\n"), 0, strings.Fields(line)...)
		equal(t, line, result.Stdout, "first one\ntwo\n")
		contains(t, result.Stderr, "noise")
	}
}

func TestAnAttachedTaskGetsItsValuesAndLeavesNoRecord(t *testing.T) {
	s := newSite(t, "", "")
	s.setenv("NOPY_SUDO_PASSWORD", password)
	s.setenv("NOPY_SECRET_TOKEN", "zq-token\r\x03\nit's")
	s.tasks(`{ id: 'tell', remote: true, sudo: true, attach: true, dir: '/run', env: { FIXED: 'f' }, secrets: ['TOKEN'], schema: z.object({ TOKEN: z.string() }),
			unless: 'read -r line', run: 'echo "$(id -un) $PWD $FIXED $TOKEN $1"; cat; grep -ls zq-t[o]ken /proc/$PPID/cmdline /proc/$$/cmdline || :' },
		{ id: 'change', remote: true, run: 'echo changed' },
		{ id: 'daemon', remote: true, attach: true, run: 'sleep 300 & echo $! >daemon' },`)
	const want = "root /run f zq-token\r\x03\nit's a b\ninput"
	equal(t, "alone", s.feed(strings.NewReader("input"), 0, "tell", "--host", "db", "--", "a b").Stdout, want)
	contains(t, s.shell(0, "ls -A").Stdout, ".nopyrc.json\ncubes\nnopyfile.mjs\n")
	equal(t, "runs", s.Try("log").Stdout, "")

	equal(t, "in a deploy", s.feed(strings.NewReader("input"), 0, "change", "tell", "--host", "db", "--", "a b").Stdout, want)
	if log := s.shell(0, "nopy log 1").Stdout; !strings.Contains(log, "changed") || strings.Contains(log, "input") {
		t.Errorf("want only the other task's output in\n%s", log)
	}

	contains(t, s.feed(nil, 0, "daemon", "--host", "db").Stderr, "still holds its output")
	s.shell(0, "kill "+s.remote("daemon"))
}

func TestAnAttachedTaskRunsAlone(t *testing.T) {
	s := newSite(t, "", "")
	s.tasks(`...['a', 'b', 'c', 'd'].map((id) => ({ id, attach: id === 'b' || id === 'c', run: 'echo "<$0" >>log; sleep 0.3; echo "$0>" >>log' })),
		{ id: 'all', dependencies: ['a', 'b', 'c', 'd'] }`)
	s.feed(nil, 0, "all", "--jobs", "4")
	contains(t, s.Read("log"), "a>\n<b\nb>\n<c\nc>\n<d")
}

func TestWhatDoesNotGoWithAttachingIsRefused(t *testing.T) {
	s := newSite(t, "", "")
	s.tasks(`{ id: 'first', remote: true, run: 'echo >ran' },
		{ id: 'console', remote: true, dependencies: ['first'],
		  attach: true, run: 'echo >ran' },
		{ id: 'second', remote: true, attach: true, run: 'echo >ran' },`)
	for line, want := range map[string]struct {
		status int
		said   string
	}{
		"console --host both":                {1, "nopyfile.mjs:5: task console: attach takes one host, and this run has 2"},
		"console --host both -n":             {1, "--limit"},
		"console --host @docker/box":         {1, "nopyfile.mjs:5: task console: attach needs a login"},
		"exec -i --host both -- touch ran":   {1, "-i takes one host"},
		"exec -i --host @docker/box -- true": {1, "only pyinfra reaches @docker/box"},
		"exec -i -j --host db -- touch ran":  {2, "--json"},
		"console --host db --json":           {2, "--json"},
		"console --host db -P":               {2, "printed script"},
		"console second --host db":           {1, "</dev/null"},
		"console --host db -n":               {0, "(attached)"},
		"console --host db -n --json":        {0, `"console"`},
		"console --host db --check":          {0, "2 would change"},
		"console --host db --check --json":   {0, `"success": true`},
		"graph console --host both":          {0, "console"},
		"validate":                           {0, ""},
	} {
		result := s.feed(strings.NewReader("input"), want.status, strings.Fields(line)...)
		contains(t, result.Stdout+result.Stderr, want.said)
		equal(t, line+": what ran", s.remote("ran"), "")
	}
	s.feed(nil, 0, "console", "second", "--host", "both", "--limit", s.server.Host(1))
	equal(t, "what ran", s.remote("ran"), "\n")
}
