package task

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// simpleCommand is the words of a script that is one command of literal words. As in make it needs no shell, which can take longer to start than the command.
type simpleCommand []string

// builtins are the commands that a shell runs by itself although a program of that name may exist.
var builtins = strings.Fields(`. : alias bg bind break builtin caller cd command compgen complete compopt continue coproc declare dirs
	disown echo enable eval exec exit export false fc fg function getopts hash help history jobs kill let local logout mapfile popd printf
	pushd pwd read readarray readonly return select set shift shopt source suspend test time times trap true type typeset ulimit umask
	unalias unset wait`)

// parseSimple returns nil unless the script is certainly a simple command. A command with redirections needs a shell for those.
func parseSimple(text string) (command simpleCommand, redirects bool) {
	text = strings.Trim(text, " \n")
	if strings.ContainsAny(text, "$`\\*?[~{(") || strings.ContainsFunc(text, unicode.IsControl) {
		return nil, false
	}
	file, err := syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Parse(strings.NewReader(text), "")
	if err != nil || len(file.Stmts) != 1 {
		return nil, false
	}
	statement := file.Stmts[0]
	call, isCall := statement.Cmd.(*syntax.CallExpr)
	if !isCall || len(call.Assigns) > 0 || statement.Negated || statement.Background {
		return nil, false
	}
	for _, word := range call.Args {
		unquoted, _ := expand.Literal(&expand.Config{}, word) // it holds nothing to expand
		command = append(command, unquoted)
	}
	return command, len(statement.Redirs) > 0
}

// program returns the file that a shell with that PATH would run, or "" to leave the command to one.
func (c simpleCommand) program(path string) string {
	name := c[0]
	if strings.Contains(name, "/") {
		return name
	}
	if name == "" || slices.Contains(builtins, name) {
		return ""
	}
	for _, folder := range filepath.SplitList(path) {
		if !filepath.IsAbs(folder) {
			return ""
		}
		if file, err := exec.LookPath(folder + "/" + name); err == nil {
			return file
		}
	}
	return ""
}
