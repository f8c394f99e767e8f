package tasks

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"nopy/test/harness"
)

// withoutTerminal runs a command as a pipeline would, also where the tests have a terminal.
func withoutTerminal(command *exec.Cmd) (stdout, stderr string, status int) {
	var out, complaints strings.Builder
	command.Stdout, command.Stderr, command.SysProcAttr = &out, &complaints, &syscall.SysProcAttr{Setsid: true}
	_ = command.Run()
	return out.String(), complaints.String(), command.ProcessState.ExitCode()
}

func randomCommand(random *rand.Rand) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	mostly := func(usual, odd string) string { return pick(usual, usual, usual, odd) }
	words := []string{pick(pick("echo", "'echo'", "show", "./bin/show"), pick("echo", "show", "true", ":", "bare", "false", "missing", "./old", "pwd", "printf",
		"printenv PWD", "printenv KEY", "KEY=own printenv KEY", "! show", "''", "exit 3", "if"))}
	for range random.IntN(3) {
		words = append(words, mostly(pick("a", "--b=c", "-n", "''", `"x  y"`, `'"'z"'"`, "é\u00a0"),
			pick("#c", "a#b", "!", "%s", "]", "}", ")", "'", "2", "$KEY", "o*", "~", `a\nb`, ";", "; show", "&& show", "| cat", "\n")))
	}
	if random.IntN(2) == 0 {
		words = slices.Insert(words, random.IntN(len(words)+1), mostly(pick(">", "> ", ">>"), pick("2>", "2>>", ">|", "<", "<>"))+
			pick("new", "old", "old", "'two words'", "bin", "no/folder", "to-stdout", "to-old", "deep/../new", "''"))
	}
	return strings.Join(words, " ")
}

// furnish makes the folder anew, and returns a function that lists its files.
func furnish(p *harness.Project) (files func() string) {
	folder := filepath.Join(p.Dir, "real")
	harness.Must(p.T, os.RemoveAll(folder))
	p.Write("real/old", "what was there before\n")
	p.Write("real/a/b/.keep", "")
	for name, text := range map[string]string{"show": "#!/bin/sh\nprintf '[%s]' \"$@\"; exit $#\n", "bare": "echo no first line\n"} {
		p.Write(name, text) // a copy, since a file that this process has written may be busy
		harness.Must(p.T, exec.Command("install", "-D", filepath.Join(p.Dir, name), filepath.Join(folder, "bin", name)).Run())
	}
	for link, target := range map[string]string{"to-stdout": "/dev/stdout", "to-old": "old", "deep": "a/b"} {
		harness.Must(p.T, os.Symlink(target, filepath.Join(folder, link)))
	}
	return func() (listing string) {
		harness.Must(p.T, fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
			if info, _ := entry.Info(); info.Mode().IsRegular() {
				listing += fmt.Sprintf("%s %s %q\n", name, info.Mode(), p.Read("real/"+name))
			}
			return err
		}))
		return listing
	}
}

func TestARandomCommandDoesWhatItDoesInBash(t *testing.T) {
	p := withTasks(t, `{ id: 'task', dir: 'linked', schema: z.object({ KEY: z.string().default('value') }), run: process.env.SCRIPT }`)
	harness.Must(t, os.Symlink("real", filepath.Join(p.Dir, "linked")))
	p.Env = append(p.Env, "KEY=inherited", "PWD="+p.Dir, "PATH="+p.Dir+"/real/bin:"+os.Getenv("PATH"))
	random := rand.New(rand.NewPCG(15, 1))
	for range 300 {
		script := randomCommand(random)
		files := furnish(p)
		sh := exec.Command("bash", "--norc", "-euo", "pipefail", "-c", script, "task")
		sh.Dir, sh.Env = filepath.Join(p.Dir, "linked"), append(slices.Clone(p.Env), "KEY=value")
		wantOut, wantComplaint, wantStatus := withoutTerminal(sh)
		wantFiles := files()
		if strings.Contains(script, "| cat") { // the two sides of a pipe complain in any order
			wantComplaint = ""
		}

		furnish(p)
		nopy := p.Command("task")
		nopy.Env = append(slices.Clone(p.Env), "SCRIPT="+script)
		stdout, stderr, status := withoutTerminal(nopy)
		sameStatus := status == min(wantStatus, 1) && (status == 0 || strings.Contains(stderr, fmt.Sprint("exit status ", wantStatus)))
		if !sameStatus || stdout != wantOut || !strings.Contains(stderr, strings.TrimSpace(wantComplaint)) || files() != wantFiles {
			t.Errorf("%q\nnopy: %d %q %q\n%s\nsh: %d %q %q\n%s", script, status, stdout, stderr, files(), wantStatus, wantOut, wantComplaint, wantFiles)
		}
	}
}

func TestOnlyAScriptThatNeedsAShellStartsOne(t *testing.T) {
	scripts := []string{"touch file 'a b'", "cp file copy", "cmp file copy", "echo a", "true", "cat file >> copy", "A=b cat file", "echo $0", "touch a; touch b", "printf x"}
	listed, _ := json.Marshal(scripts)
	p := withTasks(t, `...`+string(listed)+`.map((run, n) => ({ id: 't' + n, run }))`)
	sh, _ := exec.LookPath("bash")
	p.Write("logging", "#!"+sh+"\necho \"$5\" >> shells\nexec "+sh+" \"$@\"\n")
	harness.Must(t, exec.Command("install", "-D", filepath.Join(p.Dir, "logging"), filepath.Join(p.Dir, "bin", "bash")).Run())
	p.Env = append(p.Env, "PATH="+p.Dir+"/bin:"+os.Getenv("PATH"))
	stdout, stderr, _ := withoutTerminal(p.Command("--json", "t0", "t1", "t2", "t3", "t4", "t5", "t6", "t7", "t8", "t9"))
	if !gjson.Get(stdout, "success").Bool() {
		t.Fatal(stderr)
	}
	harness.Equal(t, "what bash was given", p.Read("shells"), strings.Replace(strings.Join(scripts[3:], "\n"), "cat file >>", "exec cat file >>", 1)+"\n")
}
