package authoring_test

import (
	"strings"
	"testing"

	"nopy/test/harness"
)

func TestSeveralTaskFiles(t *testing.T) {
	const page = "docs/task-files.md"
	p := harness.NewProject(t)
	for _, block := range codeBlocks(t, page, "js") {
		p.Write(strings.Fields(block)[1], block) // a comment on its first line names the file
	}
	commands := codeBlocks(t, page, "sh")
	output := shell(p, p.Dir, commands[0]+commands[1])
	for line, want := range map[string]int{"building the API": 1, "building the front end": 2, "checking the API": 2, "\n_setup ": 1} {
		if got := strings.Count(output, line); got != want {
			t.Errorf("%q is there %d times, want %d, in\n%s", line, got, want, output)
		}
	}
}
