package authoring_test

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"

	"nopy/cli"
	"nopy/project/config"
	"nopy/test/harness"
)

func repoFile(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(harness.Root(), name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func codeBlocks(t *testing.T, name, language string) []string {
	t.Helper()
	var blocks []string
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(repoFile(t, name), -1) {
		blocks = append(blocks, match[1])
	}
	if blocks == nil {
		t.Fatalf("%s has no %s block", name, language)
	}
	return blocks
}

func shell(p *harness.Project, dir, script string) string {
	p.T.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Dir, command.Env = dir, p.Env
	output, err := command.CombinedOutput()
	if err != nil {
		p.T.Fatalf("%s\n%v\n%s", script, err, output)
	}
	return string(output)
}

func TestGeneratedFilesAreCurrent(t *testing.T) {
	for name, want := range map[string][]byte{"docs/nopy.1": cli.ManPage(), "docs/nopyrc.schema.json": config.JSONSchema()} {
		if repoFile(t, name) != string(want) {
			t.Errorf("%s is out of date: run go generate ./...", name)
		}
	}
}

func TestManPageRenders(t *testing.T) {
	harness.Need(t, "man")
	page := shell(harness.NewProject(t), harness.Root(), "man --warnings -l docs/nopy.1")
	if !strings.Contains(page, "--continue-on-error") || strings.Contains(page, "warning:") {
		t.Errorf("the page is not right:\n%s", page)
	}
}

func TestReadme(t *testing.T) {
	harness.Need(t, "pyinfra")
	p := harness.NewProject(t)
	for _, name := range []string{"GOCACHE", "GOMODCACHE", "GOFLAGS"} {
		value, err := exec.Command("go", "env", name).Output()
		if err != nil {
			t.Fatal(err)
		}
		p.Env = append(p.Env, name+"="+strings.TrimSpace(string(value)))
	}
	clone := t.TempDir()
	shell(p, harness.Root(), "tar -c --exclude='./.[a-z]*' --exclude=node_modules . | tar -x -C "+clone)
	shell(p, clone, "rm -rf examples/hello/out")

	commands := codeBlocks(t, "README.md", "sh")
	shell(p, clone, commands[0])
	if _, err := os.Stat(filepath.Join(clone, "examples/hello/out/index.html")); err != nil {
		t.Error(err)
	}
	if len(commands) != 2 || !strings.Contains(repoFile(t, ".ci/run"), "\n"+strings.TrimSpace(commands[1])) {
		t.Error("the README's other command must be the test command that .ci/run runs")
	}

	for _, block := range codeBlocks(t, "README.md", "console") {
		command, shown, _ := strings.Cut(strings.TrimPrefix(block, "$ "), "\n")
		pattern := regexp.MustCompile(` in [\d\\.]+m?s`).ReplaceAllLiteralString(regexp.QuoteMeta(shown), ` in \S+`)
		pattern = strings.NewReplacer(`\.\.\.`+"\n", `(?s:.*)`, "\n", " *\n").Replace(pattern)
		if output := shell(p, clone, command); !regexp.MustCompile("^" + pattern + "$").MatchString(output) {
			t.Errorf("the README shows\n%s\nand %s prints\n%s", shown, command, output)
		}
	}
}

// anchors returns the names that GitHub gives to a page's headings.
func anchors(page string) (names []string) {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1) {
		words := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		names = append(names, strings.ReplaceAll(words, " ", "-"))
	}
	return names
}

func TestLinksInTheManualLeadSomewhere(t *testing.T) {
	pages, err := doublestar.Glob(os.DirFS(harness.Root()), "{*.md,{docs,cubes,examples,test}/**/*.md}")
	if err != nil || len(pages) == 0 {
		t.Fatalf("no pages: %v", err)
	}
	for _, page := range pages {
		for _, link := range regexp.MustCompile(`\]\(([^:)#]*)#?([^:)]*)\)`).FindAllStringSubmatch(repoFile(t, page), -1) {
			target, anchor := filepath.Join(filepath.Dir(page), cmp.Or(link[1], filepath.Base(page))), link[2]
			if _, err := os.Stat(filepath.Join(harness.Root(), target)); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !slices.Contains(anchors(repoFile(t, target)), anchor) {
				t.Errorf("%s: %s has no heading %s", page, target, anchor)
			}
		}
	}
}

func TestComingFromPyinfra(t *testing.T) {
	harness.Need(t, "pyinfra")
	const page = "docs/from-pyinfra.md"
	p, dir := harness.NewProject(t), t.TempDir()
	for _, block := range append(codeBlocks(t, page, "python"), codeBlocks(t, page, "js")...) {
		path := filepath.Join(dir, strings.Fields(block)[1]) // a comment on its first line names the file
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(block), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	output := shell(p, dir, codeBlocks(t, page, "sh")[0])
	if strings.Count(output, "Starting operation: Serve shop on port 8080") != 1 || !strings.Contains(output, "~ Serve shop on port 8080") {
		t.Errorf("pyinfra and nopy do not both deploy the inventory's values:\n%s", output)
	}
}
