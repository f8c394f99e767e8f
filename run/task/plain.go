package task

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// plain is a script that is one command of literal words. As in make it needs no shell, which can take longer to start than the command.
type plain struct {
	words []string
	// to is the file that gets the standard output, if one does, and flags say how to open it.
	to    string
	flags int
}

// builtins are the commands that a shell runs by itself although a program of that name may exist.
var builtins = strings.Fields(`. : alias bg break cd command continue echo eval exec exit export false fc fg getopts hash jobs kill
	local printf pwd read readonly return set shift source test time times trap true type ulimit umask unalias unset wait`)

// readPlain returns nil in any doubt.
func readPlain(text, dir string) *plain {
	text = strings.Trim(text, " \n")
	if strings.ContainsAny(text, "$`\\*?[~{(") || strings.ContainsFunc(text, unicode.IsControl) {
		return nil
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil
	}
	file, err := syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Parse(strings.NewReader(text), "")
	if err != nil || len(file.Stmts) != 1 {
		return nil
	}
	statement := file.Stmts[0]
	call, isCall := statement.Cmd.(*syntax.CallExpr)
	if !isCall || len(call.Assigns) > 0 || statement.Negated || statement.Background || len(statement.Redirs) > 1 {
		return nil
	}
	command := &plain{}
	for _, word := range call.Args {
		command.words = append(command.words, unquoted(word))
	}
	if len(statement.Redirs) == 0 {
		return command
	}
	redirect := statement.Redirs[0]
	name := unquoted(redirect.Word)
	command.to, command.flags = dir+"/"+name, map[syntax.RedirOperator]int{syntax.RdrOut: os.O_TRUNC, syntax.AppOut: os.O_APPEND}[redirect.Op]
	if redirect.N != nil || command.flags == 0 || !filepath.IsLocal(name) {
		return nil
	}
	// A named pipe would block nopy, and a link to /dev/stderr would lead to nopy's own stream, past the masking.
	if info, err := os.Lstat(command.to); err == nil && !info.Mode().IsRegular() {
		return nil
	}
	return command
}

func unquoted(word *syntax.Word) string {
	text, _ := expand.Literal(&expand.Config{}, word) // it holds nothing to expand
	return text
}

// output returns what the command prints, if every shell would do no more than print that.
func (p *plain) output() (text string, known bool) {
	switch {
	case p == nil:
		return "", false
	case p.words[0] == "echo":
		text = strings.Join(p.words[1:], " ") + "\n"
		return text, text[0] != '-'
	}
	return "", p.words[0] == ":" || p.words[0] == "true"
}

// print is not done if the file cannot be opened. A shell then says why, in its own words.
func (p *plain) print(text string, stdout io.Writer) (done bool, err error) {
	write := func(to io.Writer) error {
		done = true
		_, err := io.WriteString(to, text)
		return err
	}
	if p.to == "" {
		return true, write(stdout)
	}
	err = p.redirect(func(file *os.File) error { return write(file) })
	return done, err
}

// redirect calls use with the command's file, which it closes before another task starts.
func (p *plain) redirect(use func(*os.File) error) error {
	starting.Lock()
	defer starting.Unlock()
	file, err := os.OpenFile(p.to, os.O_WRONLY|os.O_CREATE|p.flags, 0o666)
	if err != nil {
		return err
	}
	return errors.Join(use(file), file.Close())
}

// program returns the file that a shell with that PATH would run, or "" to leave the command to one.
func (p *plain) program(path string) string {
	name := p.words[0]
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
