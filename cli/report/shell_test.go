package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"nopy/internal/display"
)

// A shell's parser reads a command line as the words that it was made from, and runs nothing but printf for them.
func FuzzCommandLine(f *testing.F) {
	for _, seed := range []string{"", "plain", "it's", `"$HOME" $(id) ` + "`id`", "a b\tc", "line\n\n", "\r\n", "\x1b[2J'\u202e", "~", "*", "#", `\`, "{a,b}", "K=%s"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, word string) {
		if strings.Contains(word, "\x00") || !utf8.ValidString(word) {
			return // no argument holds the first, and nopy refuses the second
		}
		want := []string{"echo", word, "end"}
		line := CommandLine(want...)
		if flat := strings.ReplaceAll(line, "\n", ""); display.Line(flat) != flat {
			t.Fatalf("%q holds a control character", line)
		}
		file, err := syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Parse(strings.NewReader(line), "")
		if err != nil || len(file.Stmts) != 1 {
			t.Fatalf("%q is not one command: %v", line, err)
		}
		got, err := expand.Fields(&expand.Config{CmdSubst: printf}, file.Stmts[0].Cmd.(*syntax.CallExpr).Args...)
		if !slices.Equal(got, want) {
			t.Fatalf("%q is read as %q, %v", line, got, err)
		}
	})
}

func printf(out io.Writer, substitution *syntax.CmdSubst) error {
	words, err := expand.Fields(nil, substitution.Stmts[0].Cmd.(*syntax.CallExpr).Args...)
	if err != nil || len(words) != 2 || words[0] != "printf" {
		return fmt.Errorf("the shell runs %q", words)
	}
	text, _, err := expand.Format(nil, words[1], nil)
	_, _ = io.WriteString(out, text)
	return err
}
