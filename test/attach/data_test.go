package attach

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
)

// awkward returns bytes with all in them that nopy, a shell or a terminal could take for its own.
func awkward(seed uint64, size int) []byte {
	random := rand.New(rand.NewPCG(seed, 1))
	pieces := []string{"zq-token", password, "\x1e", "\x00", "\r\n", "\n", "\x03", "\x04", "\n~.", "nopy-asks", "nopy-started", "nopy-ready", "\ntouch injected\n", "\xff"}
	var data []byte
	for len(data) < size {
		data = append(data, pieces[random.IntN(len(pieces))]...)
		for range random.IntN(200) {
			data = append(data, byte(random.Uint32()))
		}
	}
	return data[:size]
}

func TestBytesPassUnchanged(t *testing.T) {
	forEachSudo(t, func(t *testing.T, sudo string) {
		s := newSite(t, sudo, "")
		s.tasks(`{ id: 'there', remote: true, sudo: true, attach: true, run: 'cat' },`)
		s.setenv("NOPY_SECRET_TOKEN", "zq-token")
		s.setenv("NOPY_SUDO_PASSWORD", password)
		for _, line := range []string{"exec -i --host db -- cat", "exec -i --sudo --host db -- cat", "there --host db", "exec --attach --host @local -- cat"} {
			for seed, size := range []int{0, 1, 70_000, 3_000_000} {
				data := awkward(uint64(seed), size)
				if got := s.feed(bytes.NewReader(data), 0, strings.Fields(line)...).Stdout; got != string(data) {
					t.Errorf("%s: %d bytes came back for %d, or others", line, len(got), size)
				}
			}
		}
		s.expectAttempts(0, password)
	})
}

func TestStreamsAndStatusAreTheCommands(t *testing.T) {
	s := newSite(t, "", "tester ALL=(ALL) NOPASSWD: ALL", "MaxSessions 1")
	const script = `printf "\033out"; printf "\033err" >&2; test -t 0 || exit 42`
	for _, flags := range []string{"--host db", "--host db --sudo", "--host @local"} {
		result := s.feed(nil, 42, append(strings.Fields("exec -i "+flags+" --"), script)...)
		equal(t, flags, result.Stdout+"|"+result.Stderr, "\x1bout|\x1berr")
		result = s.feed(nil, 143, append(strings.Fields("exec -i "+flags+" --"), "sh", "-c", "kill $$")...)
		equal(t, flags+", a signal", result.Stdout+result.Stderr, "")
		result = s.feed(nil, 0, append(strings.Fields("exec -i "+flags+" --"), "{ sleep 1.5; echo late; } & echo early")...)
		equal(t, flags+", a background job", result.Stdout, "early\nlate\n")
	}
	s.tasks(fmt.Sprintf(`{ id: 'here', attach: true, run: %q }, { id: 'there', remote: true, attach: true, run: %[1]q }, { id: 'plain', run: 'exit 42' }`, script))
	for _, line := range []string{"here", "there --host db"} {
		result := s.feed(nil, 42, strings.Fields(line)...)
		equal(t, line, result.Stdout, "\x1bout")
		contains(t, result.Stderr, "\x1berr", "exit status 42")
	}
	s.feed(nil, 1, "plain", "here")
}

func TestUnreadInputIsNeverRunAndHoldsNothingUp(t *testing.T) {
	s := newSite(t, "", "")
	s.setenv("NOPY_SUDO_PASSWORD", password)
	for _, flags := range []string{"--host db", "--host db --sudo", "--host @local"} {
		result := s.shell(0, `{ yes 'touch injected' || :; } | nopy exec -i `+flags+` -- head -c 5`)
		equal(t, flags, result.Stdout+result.Stderr, "touch")
	}
	equal(t, "files", s.shell(0, "find . '"+s.server.Home+"' -name injected").Stdout, "")
}

func TestAWrongPasswordLeavesTheInputUnread(t *testing.T) {
	forEachSudo(t, func(t *testing.T, sudo string) {
		s := newSite(t, sudo, "")
		s.Write("input", "one\ntwo\n")
		const line = "{ nopy exec -i --sudo --host db -- cat; echo status $?; cat; } <input"
		result := s.shell(0, line)
		equal(t, "with no password", result.Stdout, "status 1\none\ntwo\n")
		contains(t, result.Stderr, "set NOPY_SUDO_PASSWORD")
		s.setenv("NOPY_SUDO_PASSWORD", "mistyped")
		result = s.shell(0, line)
		equal(t, "with a wrong one", result.Stdout, "status 1\none\ntwo\n")
		contains(t, result.Stderr, "the sudo password is wrong")
		s.expectAttempts(1, "mistyped")
	})
}

func TestAStreamThatFailsStopsTheCommand(t *testing.T) {
	s := newSite(t, "", "")
	contains(t, s.shell(1, "nopy exec -i --host db -- echo short >/dev/full").Stderr, "no space left")
	contains(t, s.shell(1, "nopy exec -i --host db -- 'echo $$ >pid; exec yes' | head -n 1").Stderr, "broken pipe")
	if running(s.remote("pid")) {
		t.Error("the command runs on")
	}
	contains(t, s.shell(1, "nopy exec -i --host db -- 'cat; echo >committed' </").Stderr, "cannot read its input")
	equal(t, "what followed the input", s.remote("committed"), "")
}

func TestALostLinkFailsAnAttachedCommand(t *testing.T) {
	s := newSite(t, "", "")
	link, err := s.server.Proxy(0)
	must(t, err)
	t.Cleanup(link.Stop)
	nopy := s.Command("exec", "-i", "--host", fmt.Sprintf("tester@127.0.0.1:%d", link.Port), "--", "echo $$ >pid; while echo more; do sleep 0.1; done")
	var said strings.Builder
	nopy.Stderr = &said
	must(t, nopy.Start())
	eventually(t, "the command", func() bool { return s.remote("pid") != "" })
	link.Stop()
	_ = nopy.Wait()
	if nopy.ProcessState.ExitCode() != 1 {
		t.Errorf("%s, want 1", nopy.ProcessState)
	}
	contains(t, said.String(), "lost the connection")
}

func TestASignalOrTheTimeoutEndsTheCommandBeforeItsInput(t *testing.T) {
	s := newSite(t, "", "")
	s.setenv("NOPY_SUDO_PASSWORD", password)
	for flag, status := range map[string]int{"--timeout=1h": 130, "--timeout=8s": 1} {
		nopy := s.Command("exec", "-i", "--sudo", flag, "--host", "db", "--", "echo $$ >pid"+flag+"; cat; echo >committed")
		_, err := nopy.StdinPipe()
		must(t, err)
		must(t, nopy.Start())
		eventually(t, "the command", func() bool { return s.remote("pid"+flag) != "" })
		if status == 130 {
			must(t, nopy.Process.Signal(os.Interrupt))
		}
		_ = nopy.Wait()
		if nopy.ProcessState.ExitCode() != status || running(s.remote("pid"+flag)) || s.remote("committed") != "" {
			t.Errorf("%s: %s; the command runs: %v; it went on: %q", flag, nopy.ProcessState, running(s.remote("pid"+flag)), s.remote("committed"))
		}
	}
}

func TestExecRefusesAFileThatItWouldDrop(t *testing.T) {
	s := newSite(t, "", "")
	s.Write("lines", "one\ntwo\n")
	s.Write("empty", "")
	contains(t, s.shell(2, "nopy exec --host db -- 'echo >ran' <lines").Stderr, "pass -i")
	equal(t, "what ran", s.remote("ran"), "")
	equal(t, "an empty file, and a pipe", s.shell(0, "nopy exec --host db -- cat <empty; nopy exec --host db -- cat < <(cat lines)").Stdout, "")
	equal(t, "a loop", s.shell(0, `while read -r word; do nopy exec --host db -- echo "$word" || exit; done <lines`).Stdout, "one\ntwo\n")
	equal(t, "with -i", s.shell(0, "nopy exec -i --host db -- cat <lines").Stdout, "one\ntwo\n")
}

func TestMaskedOutputFailsTheRunWhereItIsLikelyData(t *testing.T) {
	s := newSite(t, "", "")
	s.setenv("NOPY_SECRET_TOKEN", "zq-token")
	s.tasks(`{ id: 'dump', secrets: ['TOKEN'], schema: z.object({ TOKEN: z.string() }), run: 'echo "is $TOKEN"' },
		{ id: 'attached', attach: true, schema: z.object({ TOKEN: z.string() }), run: 'echo "is $TOKEN"' },
		{ id: 'noisy', run: 'echo zq-token >&2; echo zq-toke' }`)
	const masked, dump = "is ********\n", "nopy exec --host db -- echo is zq-token"
	for line, want := range map[string]struct {
		status     int
		file, hint string
	}{
		dump + " >out":                                    {1, masked, "-i"},
		dump + " | cat >out":                              {1, masked, "-i"},
		dump + " >out 2>&1":                               {0, masked, ""},
		dump + " 2>&1 | cat >out":                         {0, masked, ""},
		dump + " >/dev/null; : >out":                      {0, "", ""},
		"nopy exec -i --host db -- echo is zq-token >out": {0, "is zq-token\n", ""},
		"nopy exec -j --host db -- echo is zq-token >out": {0, `"is ********\n"`, ""},
		"nopy exec --host both -- echo is zq-token >out":  {0, "] " + masked, ""},
		"nopy dump >out":                                  {1, masked, "attach: true"},
		"nopy dump >out 2>&1":                             {0, masked, ""},
		"nopy dump | cat >out":                            {0, masked, ""},
		"nopy dump --json >out":                           {0, `"success": true`, ""},
		"nopy attached >out":                              {0, "is zq-token\n", ""},
		"nopy noisy >out":                                 {0, "zq-toke\n", ""},
	} {
		result := s.shell(want.status, line)
		contains(t, s.Read("out"), want.file)
		if want.hint != "" {
			contains(t, result.Stderr, "2>&1", want.hint)
		}
	}
}

func TestTheInputCanBeOpenedByName(t *testing.T) {
	s := newSite(t, "", "")
	equal(t, "the output", s.feed(strings.NewReader("input"), 0, "exec", "-i", "--host", "@local", "--", "cat", "/dev/stdin").Stdout, "input")
}
