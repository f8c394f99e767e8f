package harness

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"

	"nopy/test/sshd"
)

// RunScripts runs the testscript files in testdata. Besides the standard commands they have:
//
//	exits N PROGRAM ARG...   run a program and expect the exit status N
//	json FILE PATH VALUE     expect compact JSON, or a string's text, at a gjson path; FILE may be stdout
//	cube ID [PROPERTIES]     write cubes/ID, whose script appends its host.data to $WORK/log
//	fail ID, mend ID         make the script of such a cube fail before it logs, or work again; its files stay as they are
//	logged [LINE...]         expect exactly these lines in $WORK/log, less " @local", " {}" and double quotes, and remove it
//	need PROGRAM...          skip, or under CI fail, without these programs
//	hosts NAME...            start a server, and have ~/.ssh/config give it each of these names
//	sshd [addresses=N] [password=TEXT] [config=LINE]...
//	                         start a server; sets $SSH_HOST (user@address:port), $SSH_HOST_0 and so on,
//	                         $SSH_USER, $SSH_PORT, $SSH_KEY and $SSH_LOG
func RunScripts(t *testing.T) {
	t.Helper()
	Need(t, "pyinfra")
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true, RequireUniqueNames: true,
		Setup: func(env *testscript.Env) error {
			variables, err := environment(env.WorkDir)
			env.Vars = append(env.Vars, variables...)
			env.Values[testKey{}] = env.T()
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": positive(2, exits), "json": positive(3, expectJSON), "cube": positive(1, writeCube), "sshd": positive(0, startServer),
			"logged": positive(0, expectLog), "hosts": positive(1, nameServer),
			"fail": positive(1, func(ts *testscript.TestScript, ids []string) {
				ts.Check(os.WriteFile(failMark(ts, ids[0]), nil, 0o644))
			}),
			"mend": positive(1, func(ts *testscript.TestScript, ids []string) { ts.Check(os.Remove(failMark(ts, ids[0]))) }),
			"need": positive(1, func(ts *testscript.TestScript, programs []string) { Need(testOf(ts), programs...) }),
		},
	})
}

type testKey struct{}

func testOf(ts *testscript.TestScript) Quitter { return ts.Value(testKey{}).(Quitter) }

func positive(least int, command func(*testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, arguments []string) {
		if negated || len(arguments) < least {
			ts.Fatalf("this command takes at least %d arguments, and no !", least)
		}
		command(ts, arguments)
	}
}

func exits(ts *testscript.TestScript, arguments []string) {
	status := 0
	var exit interface{ ExitCode() int }
	if err := ts.Exec(arguments[1], arguments[2:]...); errors.As(err, &exit) {
		status = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != arguments[0] {
		ts.Fatalf("exit status %d, want %s", status, arguments[0])
	}
}

func expectJSON(ts *testscript.TestScript, arguments []string) {
	text := ts.ReadFile(arguments[0])
	if !gjson.Valid(text) {
		ts.Fatalf("%s is not one JSON document", arguments[0])
	}
	found := gjson.Get(text, arguments[1])
	got := found.Get("@ugly").Raw
	if found.Type == gjson.String {
		got = found.Str
	}
	if got != arguments[2] {
		ts.Fatalf("%s is %s, want %s", arguments[1], got, arguments[2])
	}
}

func writeCube(ts *testscript.TestScript, arguments []string) {
	dir := ts.MkAbs(filepath.Join("cubes", arguments[0]))
	ts.Check(os.MkdirAll(dir, 0o755))
	ts.Check(os.WriteFile(filepath.Join(dir, "manifest.mjs"), []byte(manifest(arguments[0], strings.Join(arguments[1:], " "))), 0o644))
	ts.Check(os.WriteFile(filepath.Join(dir, "deploy.py"), []byte(Recorder(filepath.Join(ts.Getenv("WORK"), "log"))), 0o644))
}

func failMark(ts *testscript.TestScript, id string) string {
	return filepath.Join(ts.Getenv("WORK"), "log.fail-"+id)
}

func expectLog(ts *testscript.TestScript, lines []string) {
	path := filepath.Join(ts.Getenv("WORK"), "log")
	text, _ := os.ReadFile(path)
	_ = os.Remove(path)
	if got, want := strings.NewReplacer(" @local", "", `"`, "", " {}", "").Replace(strings.TrimSpace(string(text))), strings.Join(lines, "\n"); got != want {
		ts.Fatalf("deployed\n%s\nwant\n%s", got, want)
	}
}

func startServer(ts *testscript.TestScript, arguments []string) {
	var options sshd.Options
	for _, argument := range arguments {
		switch name, value, _ := strings.Cut(argument, "="); name {
		case "addresses":
			options.Addresses, _ = strconv.Atoi(value)
		case "password":
			options.Account = &sshd.Account{Name: "tester", Password: value}
		case "config":
			options.Config = append(options.Config, value)
		default:
			ts.Fatalf("unknown option %s", name)
		}
	}
	dir, err := os.MkdirTemp(ts.Getenv("WORK"), ".sshd-")
	ts.Check(err)
	server := StartServer(testOf(ts), dir, options)
	ts.Defer(server.Stop)
	for name, value := range map[string]string{
		"HOST": server.Host(0), "USER": server.User, "PORT": strconv.Itoa(server.Port), "KEY": server.KeyFile, "LOG": server.LogFile,
	} {
		ts.Setenv("SSH_"+name, value)
	}
	for i := range server.Addresses {
		ts.Setenv("SSH_HOST_"+strconv.Itoa(i), server.Host(i))
	}
}

func nameServer(ts *testscript.TestScript, names []string) {
	startServer(ts, nil)
	dir := filepath.Join(ts.Getenv("HOME"), ".ssh")
	ts.Check(os.MkdirAll(dir, 0o700))
	entry := fmt.Sprintf("Host %s\nHostName 127.0.0.1\nPort %s\nUser %s\nIdentityFile %q\n", strings.Join(names, " "), ts.Getenv("SSH_PORT"), ts.Getenv("SSH_USER"), ts.Getenv("SSH_KEY"))
	ts.Check(os.WriteFile(filepath.Join(dir, "config"), []byte(entry), 0o600))
}

// StartServer starts an OpenSSH server on loopback, which the caller must stop.
func StartServer(t Quitter, dir string, options sshd.Options) *sshd.Server {
	server, err := sshd.Start(dir, options)
	if errors.Is(err, sshd.ErrUnavailable) {
		Lacks(t, err)
	} else if err != nil {
		t.Fatal(err)
	}
	return server
}
