//go:build library

package library

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

type outcome struct {
	Success bool
	Results []struct{ Cube, Status string }
	// output is all that nopy printed.
	output string
}

// nopy returns "nopy install" with no project, unless the arguments name one.
func nopy(t *testing.T, home string, env []string, args ...string) *exec.Cmd {
	t.Helper()
	command := exec.Command(setting(t, "BINARY"), slices.Concat([]string{"install"}, args, []string{"-D", "--json", "--no-save-history"})...)
	command.Dir = home
	command.Env = append([]string{
		"HOME=" + home, "PATH=" + os.Getenv("PATH"), "XDG_CACHE_HOME=" + setting(t, "XDG_CACHE"),
	}, env...)
	return command
}

func outcomeOf(t *testing.T, command *exec.Cmd) outcome {
	t.Helper()
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr = &stdout, &stderr
	err := command.Run()

	result := outcome{output: stderr.String() + stdout.String()}
	if err := json.Unmarshal(stdout.Bytes(), &result); err != nil {
		t.Fatalf("%s: %v\n%s", command, err, result.output)
	}
	result.Success = err == nil
	return result
}

// with returns the host with one more variable in the environment of nopy.
func (h *host) with(name, value string) *host {
	other := *h
	other.env = append(slices.Clone(h.env), name+"="+value)
	return &other
}

func (h *host) command(args ...string) *exec.Cmd {
	h.Helper()
	connect := []string{"--host", h.login + "@" + hostAddress + ":" + sshPort, "--ssh-key=" + h.key}
	if h.key == "" {
		connect[2] = "--ask-password"
	}
	command := nopy(h.T, h.home, h.env, slices.Concat(args, connect)...)
	if h.uninstalls {
		command.Args[1] = "uninstall"
		return without("--no-save-history", command)
	}
	return command
}

func without(flag string, command *exec.Cmd) *exec.Cmd {
	command.Args = slices.DeleteFunc(command.Args, func(word string) bool { return word == flag })
	return command
}

// removal returns the host with "nopy uninstall" in place of "nopy install".
func (h *host) removal() *host {
	other := *h
	other.uninstalls = true
	return &other
}

func (h *host) deploy(args ...string) outcome {
	h.Helper()
	return outcomeOf(h.T, h.command(args...))
}

// cutShort starts a deploy, and kills it at both ends when it calls a program on the host with some argument.
func (h *host) cutShort(program, argument string, args ...string) {
	h.Helper()
	wrapper := "/usr/local/sbin/" + program
	h.put(wrapper, `#!/bin/sh
		case " $* " in *" `+argument+` "*) cut -d ' ' -f 5 /proc/$$/stat >/tmp/group; exec sleep 100 ;; esac
		PATH=/usr/sbin:/usr/bin exec `+program+` "$@"`)
	command := h.command(args...)
	if err := command.Start(); err != nil {
		h.Fatal(err)
	}
	reached := eventually(func() bool { return h.sh("cat /tmp/group 2>/dev/null || true") != "" })
	if err := command.Process.Kill(); err != nil || command.Wait() == nil || !reached {
		h.Fatalf("nopy %q did not get to %s %s: %v", args, program, argument, err)
	}
	h.sh("kill -9 -$(cat /tmp/group) || true; rm /tmp/group " + wrapper)
}

// ends checks that a deploy succeeds, and with which status. "changed" is
// asked of the last step, and "unchanged" of every step.
func (h *host) ends(status string, args ...string) {
	h.Helper()
	result := h.deploy(args...)
	if !result.Success || len(result.Results) == 0 {
		h.Fatalf("nopy %q failed\n%s", args, result.output)
	}
	steps := result.Results
	if status == "changed" {
		steps = steps[len(steps)-1:]
	}
	for _, step := range steps {
		if step.Status != status {
			h.Fatalf("nopy %q: %s is %s, want %s\n%s", args, step.Cube, step.Status, status, result.output)
		}
	}
}

// converges checks that a deploy changes the host, and that a second one does not.
func (h *host) converges(args ...string) {
	h.Helper()
	h.ends("changed", args...)
	h.keeps(serviceStarts, func() { h.ends("unchanged", args...) })
}

// previews checks that a check shows a text and changes no file, that the deploy then
// converges, and that a check finds nothing after it. It returns what the first check printed.
func (h *host) previews(text string, args ...string) string {
	h.Helper()
	check := append([]string{"--check"}, args...)
	var result outcome
	h.keeps("find /etc /home /root /srv ! -type d ! -name '.sudo*' -printf '%p %T@ %m\\n' | cksum", func() { result = h.deploy(check...) })
	if !result.Success || result.Results[len(result.Results)-1].Status != "changed" || !strings.Contains(result.output, text) {
		h.Errorf("nopy %q: want a change with %q\n%s", check, text, result.output)
	}
	h.converges(args...)
	h.ends("unchanged", check...)
	return result.output
}

// conceals is previews for a file with a secret, of which a check names only the path.
func (h *host) conceals(secret, path string, args ...string) {
	h.Helper()
	if shown := h.previews("Will create "+path, args...); strings.Contains(shown, secret) {
		h.Errorf("the check shows %q\n%s", secret, shown)
	}
}

// removes checks that a check of a removal shows a text, that it changes the host, and that a second one does not.
func (h *host) removes(text string, args ...string) {
	h.Helper()
	h.removal().previews(text, args...)
}

// serviceStarts counts how often a service that the cubes manage was started or reloaded.
const serviceStarts = `journalctl --sync; journalctl -q -o cat _PID=1 |
	grep -cE '^(Started|Finished|Reloaded) (ssh|ufw|fail2ban|caddy|docker|tailscaled|NetworkManager)\.'`

// refuses checks that a deploy fails and gives a reason.
func (h *host) refuses(reason string, args ...string) {
	h.Helper()
	if result := h.deploy(args...); result.Success || !strings.Contains(result.output, reason) {
		h.Errorf("nopy %q: want a failure with %q\n%s", args, reason, result.output)
	}
}
