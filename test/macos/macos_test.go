// Package macos holds the shell code that runs on the user's machine to the known limits of macOS,
// whose sh and bash are bash 3.2. The tests run neither that bash nor the BSD tools.
package macos

import (
	"crypto/rand"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"nopy/test/harness"
)

var must, equal, contains = harness.Must, harness.Equal, harness.Contains

func TestMain(m *testing.M) { harness.Main(m) }

func TestTheCheckerFindsWhatIsKnownToFail(t *testing.T) {
	for wrong, right := range map[string]string{
		`x=$(case $1 in a) echo a ;; esac)`:           `x=$(case $1 in (a) echo a ;; esac)`,
		`sh -c 'x=$(f | { case $1 in a) ;; esac; })'`: `sh -c 'f() { case $1 in a) ;; esac; }; x=$(f)'`,
		"x=$(\n# it's\nf\n)":                          "# it's\nx=$(f)",
		"x=$(cat <<END\n)\nEND\n)":                    "cat <<END\n)\nEND",
		`source <(nopy completion bash)`:              `eval "$(nopy completion bash)"`,
		"sh -c 'trap f EXIT\nmake\n'":                 "sh -c 'trap f EXIT\nmake\n\n'",
		`case $1 in a) f ;& b) ;; esac`:               `case $1 in a) f ;; b) ;; esac`,
		`f |& g`:                                      `f 2>&1 | g`,
		`f &>>log`:                                    `f &>log`,
		`exec {lock}<file`:                            `exec 9<file`,
		`coproc f`:                                    `f &`,
		`local -A map`:                                `local -a list`,
		`[[ -v name ]]`:                               `[[ -n ${name+set} ]]`,
		`echo {01..10}`:                               `echo {1..10}`,
		`echo $'\u00e9'`:                              `echo $'\303\251'`,
		`eval 'echo ${name,,}'`:                       `eval 'echo ${name#,}'`,
		`echo "${list[-1]}"`:                          `echo "${list[${#list[@]} - 1]}"`,
		`echo "${name:0:-1}"`:                         `echo "${name%?}"`,
		`kill $BASHPID`:                               `kill $$`,
		`f "${@}"`:                                    `f "$@"`,
		`mapfile -t lines`:                            `read -r -a lines`,
		`wait -n`:                                     `wait $!`,
		`shopt -s inherit_errexit`:                    `shopt -s inherit_errexit 2>/dev/null || :`,
		`printf -v 'list[0]' %s a`:                    `printf -v name %s a`,
		`echo -n a`:                                   `printf a`,
		`exec flock -n 9`:                             `command -v flock && flock -n 9`,
		`sed -i s/a/b/ file`:                          `sed -E s/a/b/ file`,
		`mktemp --directory`:                          `mktemp -d`,
		`od -An -w8`:                                  `od -An -N8 -tx1`,
	} {
		if found, err := faults(wrong); len(found) != 1 {
			t.Errorf("%q has the faults %q, want one: %v", wrong, found, err)
		}
		expectSound(t, right, right)
	}
}

// expectSound lets one fault pass: without GNU's stat, a login's state lacks the mode of ~/.ssh, and @local has no login.
func expectSound(t *testing.T, name, code string) {
	t.Helper()
	found, err := faults(code)
	if err != nil {
		t.Errorf("%s: %v", name, err)
	}
	for _, fault := range found {
		if !strings.HasSuffix(fault, `"stat -L -c %a:%u ~/.ssh"`) {
			t.Errorf("%s: %s", name, fault)
		}
	}
}

// productFiles returns the text of the files that go into the binary, less the cubes, which are for Linux servers.
func productFiles(t *testing.T, extensions ...string) map[string]string {
	files := map[string]string{}
	for _, folder := range []string{"cli", "connection", "deploy", "project", "resolve", "run", "store"} {
		must(t, filepath.WalkDir(filepath.Join(harness.Root(), folder), func(path string, _ os.DirEntry, err error) error {
			for _, extension := range extensions {
				if err == nil && filepath.Ext(path) == extension && !strings.HasSuffix(path, "_test.go") {
					var text []byte
					text, err = os.ReadFile(path)
					files[path] = string(text)
				}
			}
			return err
		}))
	}
	if len(files) == 0 {
		t.Fatal("no file ends in ", extensions)
	}
	return files
}

func TestShellFiles(t *testing.T) {
	for path, code := range productFiles(t, ".sh", ".bash") {
		expectSound(t, path, code)
	}
}

// Any string that parses as shell is taken for it, in the packages that spell commands.
func TestShellInGoStrings(t *testing.T) {
	spellsCommands := regexp.MustCompile(`/(connection|run/(shell|task|hoststate|pyinfra))/|/cli/report/s(cript|hell)`)
	for path, source := range productFiles(t, ".go") {
		if !spellsCommands.MatchString(strings.TrimPrefix(path, harness.Root())) {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, source, 0)
		must(t, err)
		for node := range ast.Preorder(file) {
			if literal, isLiteral := node.(*ast.BasicLit); isLiteral && literal.Kind == token.STRING && strings.Contains(literal.Value, " ") {
				code, _ := strconv.Unquote(literal.Value)
				if found, _ := faults(code); found != nil {
					t.Errorf("%s: %q", path, found)
				}
			}
		}
	}
}

func TestEveryWayGivenToLoadCompletion(t *testing.T) {
	p := newMac(t)
	manual, err := os.ReadFile(filepath.Join(harness.Root(), "docs", "running.md"))
	must(t, err)
	loading := regexp.MustCompile("[^:`\n]*nopy completion bash[^`\n]*")
	for place, text := range map[string]string{
		"the manual": string(manual), "the help": p.Run(0, "completion", "--help").Stdout, "the script": p.Run(0, "completion", "bash").Stdout,
	} {
		line := loading.FindString(text)
		expectSound(t, place, line)
		equal(t, "offered after the line from "+place, p.shell("bash", line+`; COMP_LINE='nopy vali' COMP_POINT=9; _nopy nopy vali; printf %s "${COMPREPLY[@]}"`), "validate ")
	}
}

// mac is a project on a machine that is as like a Mac as this one can be made.
type mac struct {
	*harness.Project
	bin string
}

// newMac has bash be sh, with its settings for 3.2 and for Apple's echo, and has only programs that macOS has, with its awk.
func newMac(t *testing.T) mac {
	t.Parallel()
	p := mac{harness.NewProject(t), t.TempDir()}
	programs := map[string]string{"sh": "bash", "awk": "original-awk", "nopy": harness.Binary}
	for name := range strings.FieldsSeq("bash cat chmod cksum cut dd env grep head id ln ls mkdir mktemp mv od perl printf ps pyinfra readlink rm sed sleep touch tr uname wc xargs") {
		programs[name] = name
	}
	for name, program := range programs {
		harness.Need(t, program)
		path, _ := exec.LookPath(program)
		must(t, os.Symlink(path, filepath.Join(p.bin, name)))
	}
	p.Env = append(p.Env, "PATH="+p.bin, "BASH_COMPAT=3.2", "BASHOPTS=xpg_echo", "NOPY_NO_FORK=1", "WORK="+p.Dir)
	return p
}

func (p mac) shell(name, code string) string {
	p.T.Helper()
	command := exec.Command(filepath.Join(p.bin, name), "-c", code)
	command.Dir, command.Env = p.Dir, p.Env
	output, err := command.CombinedOutput()
	if err != nil {
		p.T.Fatalf("%v\n%s", err, output)
	}
	return string(output)
}

const secret = "it's \"\\n\" é\tend"

// withSteps adds a step for each way in which nopy wraps code. Each appends a line to the file log.
func (p *mac) withSteps() (arguments []string, log string) {
	p.Write("nopyfile.mjs", `import { z } from 'zod';
const schema = z.object({ TOKEN: z.string() }), secrets = ['TOKEN'];
export default [
  { id: 'local', schema, secrets, unless: 'false', run: 'printf "%s\\n" "local $TOKEN" >>log' },
  { id: 'trap', run: 'trap "echo cleaned >>log" EXIT\ntouch made\n' },
  { id: 'sh', run: '#!/bin/sh\ntrap "echo sh >>log" EXIT\ntouch made' },
  { id: 'perl', run: '#!/usr/bin/env perl\nopen my $log, ">>", "log"; print $log "perl\\n";' },
  { id: 'remote', remote: true, schema, secrets, run: 'printf "%s\\n" "remote $TOKEN" >>"$WORK/log"' },
];`)
	p.Cube("cube", `schema: z.object({ TOKEN: z.string() }), secrets: ['TOKEN']`, `import os, shlex
from pyinfra import host
from pyinfra.operations import server
server.shell("printf '%s\\n' " + shlex.quote("cube " + host.data.TOKEN) + " >>" + os.environ["WORK"] + "/log")
`)
	p.Env = append(p.Env, "NOPY_SECRET_TOKEN="+secret)
	return strings.Fields("local trap sh perl remote cube --host @local"), fmt.Sprintf("local %[1]s\ncleaned\nsh\nperl\nremote %[1]s\ncube %[1]s\n", secret)
}

func TestPrintedScript(t *testing.T) {
	p := newMac(t)
	arguments, log := p.withSteps()
	for _, flag := range []string{"--continue-on-error", "--yes"} {
		p.Write("log", "")
		p.Write("script", p.Run(0, append(arguments, "-P", flag)...).Stdout)
		expectSound(t, "the script", p.Read("script"))
		p.shell("sh", "sh script")
		equal(t, "log", p.Read("log"), log)
	}
}

func TestDeployToThisMachine(t *testing.T) {
	p, lock := newMac(t), "test-"+rand.Text()
	t.Cleanup(func() { os.RemoveAll("/tmp/nopy-lock-" + lock) })
	p.Write(".nopyrc.json", fmt.Sprintf(`{"cubeDirs": ["cubes"], "lock": %q}`, lock))
	arguments, log := p.withSteps()
	if said := p.Run(0, arguments...).Stderr; strings.Contains(said, "warning") || strings.Contains(said, "not found") {
		t.Error(said)
	}
	equal(t, "log", p.Read("log"), log)
	contains(t, p.Run(0, "status", "--host", "@local", "--exit-code", "-v").Stdout, "cube")
	equal(t, "exec", p.Run(0, "exec", "--host", "@local", "printf", "%s", `a\nb`).Stdout, `a\nb`)
	contains(t, p.Run(1, "exec", "--host", "@local", "--timeout=1s", "sleep 300").Stderr, "timed out")
}
