//go:build library

package library

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const (
	// oneOff prints what a command of /opt/shop/run finds.
	oneOff     = `/opt/shop/run sh -c 'echo "$(cat page) $GREETING ${TOKEN-}"'`
	shopToken  = `grep -z ^TOKEN= /proc/$(systemctl show --value -p MainPID shop)/environ | tr -d '\0'`
	shopStatus = "cat /var/lib/nopy/status/shop"
)

func rollback(more ...string) []string { return append([]string{"app:rollback", "APP=shop"}, more...) }

// withToken returns the host with a secret for the application.
func (h *host) withToken(token string) *host {
	return h.with("NOPY_SECRET_SECRET_ENV", fmt.Sprintf(`{"TOKEN": %q}`, token))
}

// releaseOf writes an application, and returns the arguments that release it with a greeting of its own.
func (h *host) releaseOf(page string, more ...string) []string {
	h.writeApp(page)
	return release(append(more, fmt.Sprintf(`ENV={"GREETING":"of %s"}`, page))...)
}

// says checks that a deploy succeeds with a status, and prints a text.
func (h *host) says(status, text string, args ...string) {
	h.Helper()
	if result := h.deploy(args...); !result.Success || result.Results[0].Status != status || !strings.Contains(result.output, text) {
		h.Errorf("nopy %q: want %s, with %q\n%s", args, status, text, result.output)
	}
}

// outputs returns what a cube gives for its outputs about a switch.
func (h *host) outputs(args ...string) string {
	h.Helper()
	writeFile(h.T, filepath.Join(h.home, "nopyfile.mjs"), `import { output } from '@bitsquare/nopy-cubes';
		import { z } from 'zod';
		const ALL = ['PENDING', 'ACTIVE_PORT', 'NEXT_PORT', 'ADDRESS'].map((key) => output('`+args[0]+`.' + key)).join(',');
		export default [
			{ id: 'note', schema: z.object({ ALL: z.string() }), run: 'echo "$ALL" >outputs' },
			{ id: 'tell', dependencies: () => [['note', { ALL }]] },
		];`)
	if result := h.deploy(append(args, "tell")...); !result.Success {
		h.Fatal(result.output)
	}
	return local(h.T, "cat", filepath.Join(h.home, "outputs"))
}

func TestRollback(t *testing.T) {
	h := boot(t, "admin").withToken("first")
	const rotated = "second \"\nGREETING=\"a line of the secret\"\n\\"
	gives := func(want string, args ...string) {
		h.Helper()
		if got := h.outputs(args...); got != want {
			t.Errorf("nopy %q gives %q, want %q", args, got, want)
		}
	}

	h.Log("the label is the project's commit, and a new one is no change")
	git := []string{"-C", h.home, "-c", "user.name=Ada", "-c", "user.email=ada@example.test"}
	local(t, "git", append(git, "init", "-q")...)
	local(t, "git", append(git, "commit", "-q", "--allow-empty", "-m", "Begin")...)
	commit := local(t, "git", append(git, "rev-parse", "HEAD")...)
	writeFile(t, h.home+"/.git/info/exclude", "*\n!uncommitted\n")
	gives("true,,8000,"+hostAddress+":8000", h.releaseOf("one", "ACTIVATE=false")...)
	h.ends("changed", h.releaseOf("one")...)
	first := h.activeRelease()
	h.expect(shopStatus, "shop: "+commit[:7]+" is active")
	h.put("/usr/local/sbin/sleep", "#!/bin/sh\necho $1 >>/tmp/slept; exec /bin/sleep $1")
	h.keeps(shopStarts+"; cat /tmp/slept 2>/dev/null || true", func() {
		h.ends("unchanged", append(h.releaseOf("one", "LABEL=v1.0"), "--check")...)
		h.ends("unchanged", h.releaseOf("one", "LABEL=v1.0", "ACTIVATE=false")...)
		gives("false,8000,8000,"+hostAddress+":8000", h.releaseOf("one", "LABEL=v1.0")...)
	})
	status := exec.Command(setting(t, "BINARY"), "status", "--host", "admin@"+hostAddress+":"+sshPort, "--ssh-key="+h.key)
	status.Dir, status.Env = h.home, h.command().Env
	if shown, err := status.CombinedOutput(); err != nil || !strings.Contains(string(shown), "shop: v1.0 is active") {
		t.Errorf("nopy status: %v\n%s", err, shown)
	}

	h.Log("a faulty release, a new password, and a fix that dies after two seconds")
	h.ends("changed", h.releaseOf("two", "LABEL=v1.1 it's")...)
	h.sh("[ -s /tmp/slept ]; rm /usr/local/sbin/sleep") // A switch waits, which the repeats above did not.
	h = h.withToken(rotated)
	h.ends("changed", h.releaseOf("two", "LABEL=v1.1 it's")...)
	dies := "COMMAND=exec timeout 2 perl server.pl"
	h.ends("changed", h.releaseOf("three", dies, "ACTIVATE=false")...)
	h.expect(oneOff, "three of three "+rotated)
	h.refuses("exited as soon as it had started", h.releaseOf("three", dies)...)
	h.expect(oneOff+";"+shopStatus, "two of two "+rotated+"\nshop: v1.1 it's is active")

	h.Log("a look changes nothing")
	h.ends("changed", h.releaseOf("three", "ACTIVATE=false")...)
	h.keeps(shopStarts+"; find /opt/shop -printf '%p %C@\n'", func() {
		gives("true,8000,8000,"+hostAddress+":8000", rollback("CHECK_ONLY=true", "TO="+commit[:7])...)
		gives("false,8000,8000,"+hostAddress+":8000", rollback("CHECK_ONLY=true", "TO=v1.1")...)
		h.refuses("v1.0 ("+first+")", rollback("CHECK_ONLY=true", "TO=v2")...)
		h.refuses("different releases on different hosts: a, b", rollback("TO=v1.0", `SAME_ON_ALL=["a","b","a"]`)...)
		h.refuses("v1 is the start of several labels", rollback("CHECK_ONLY=true", "TO=v1")...)
	})

	h.Log("a line that was added by hand is not lost in silence")
	h.sh("echo DEBUG=1 >>/opt/shop/active/env")
	h.refuses("was edited by hand", rollback("CHECK_ONLY=true")...)
	h.sh("sed -i '$d' /opt/shop/active/env")

	h.Log("the way back passes the failed fix and the new password, and keeps that password")
	h.ends("changed", rollback()...)
	h.expect(shopPage+"; echo;"+shopToken+"; echo;"+oneOff+";"+shopStatus,
		"one of one\nTOKEN="+rotated+"\none of one "+rotated+"\nshop: v1.0 is active")
	h.neverSent("a line of the secret", "take_secrets")
	h.keeps(shopStarts, func() {
		h.says("unchanged", "TO goes further", rollback()...)
		h.ends("unchanged", rollback("TO="+commit)...)
		h.ends("unchanged", rollback("TO="+first)...)
		h.ends("changed", h.releaseOf("one")...)
	})
	h.ends("changed", rollback("TO=v1.1")...)
	h.expect(shopPage+"; echo;"+shopStatus, "two of two\nshop: v1.1 it's is active")

	h.Log("a release of uncommitted changes does not pass for the commit")
	writeFile(t, h.home+"/uncommitted", "")
	h.ends("changed", h.releaseOf("trial")...)
	h.expect(shopStatus, "shop: dirty-"+commit[:7]+" is active")
	h.ends("changed", rollback("TO="+commit[:7])...)
	h.expect(shopPage, "one of one")
}

func TestRollbackInAHook(t *testing.T) {
	h := boot(t, "root").withToken("first")
	writeFile(t, filepath.Join(h.home, "nopyfile.mjs"), `
		const deploy = (id, ...steps) => ({
			id, remote: true, run: 'true',
			after: [({ exec }) => steps.forEach((step) => exec(step))],
			onFailure: [({ exec }) => exec('app:rollback'), ({ exec }) => exec('app:rollback')],
		});
		export default [
			{ id: 'fail', remote: true, run: 'echo no luck; false' },
			deploy('early', 'fail', 'app:release'),
			deploy('late', 'app:release', 'fail'),
			deploy('plain', 'app:release'),
		];`)
	fails := func(task, page, hooks string) {
		h.Helper()
		args := h.releaseOf(page)
		args[0] = task
		result := h.deploy(args...)
		var got []string
		for _, step := range result.Results {
			if step.Cube == "app:rollback" {
				got = append(got, step.Status)
			}
		}
		if result.Success || strings.Join(got, " ") != hooks {
			t.Fatalf("%s of %s: want a failure, and hooks that are %s\n%s", task, page, hooks, result.output)
		}
	}

	h.Log("a host without the application, and a first activation")
	fails("early", "one", "unchanged unchanged")
	fails("late", "one", "changed unchanged")
	h.expect("set +e; systemctl is-active shop; systemctl is-enabled shop; ls /var/lib/nopy/status", "inactive\ndisabled")

	h.Log("a failure before the release")
	h.ends("changed", h.releaseOf("one")...)
	h.ends("changed", h.releaseOf("two")...)
	h.ends("changed", h.releaseOf("three", "ACTIVATE=false")...)
	h.keeps(shopStarts, func() { fails("early", "three", "unchanged unchanged") })
	h.expect(oneOff, "two of two first")

	h.Log("a failure after it restores the secrets too, and does not count")
	h = h.withToken("second")
	fails("late", "three", "changed unchanged")
	h.expect(shopPage+"; echo;"+shopToken+"; ls /opt/shop/versions | wc -l", "two of two\nTOKEN=first2")
	h.ends("changed", rollback()...)
	h.expect(shopPage, "one of one")

	h.Log("a resume with a bad build leaves the release of its first attempt")
	args := h.releaseOf("four", "fail")
	args[0] = "plain"
	failsWith := func(text string, command *exec.Cmd) {
		h.Helper()
		if result := outcomeOf(t, without("--no-save-history", command)); result.Success || !strings.Contains(result.output, text) {
			t.Fatalf("want a failure with %q\n%s", text, result.output)
		}
	}
	failsWith("no luck", h.command(args...))
	writeFile(t, filepath.Join(h.home, "app/server.pl"), "exit 1")
	failsWith("exited as soon as it had started", h.command("--resume"))
	h.expect(shopPage, "four of four")
}

func TestReleasesOfAnEarlierNopy(t *testing.T) {
	h := boot(t, "root").withToken("first")
	h.install("curl")
	h.put("/srv/server.pl", webServer)
	setUp := local(t, "cat", "testdata/released_host.sh")
	h.sh(setUp)

	h.Log("a rollback at once, after an attempt that failed")
	h.says("changed", "gets the secrets that it had", rollback()...)
	h.expect(shopPage+"; echo;"+oneOff, "one of one\none of one first")

	h.Log("the same release again restarts nothing")
	h.removal().ends("changed", release("PURGE=true")...)
	h.sh(setUp)
	h.keeps(shopStarts, func() {
		h.ends("changed", h.releaseOf("two", "LABEL=v2")...) // The attempt that failed was still staged.
		h.ends("unchanged", h.releaseOf("two", "LABEL=v2")...)
	})
	h.expect(shopStatus, "shop: v2 is active")

	h.Log("a new release with a worker and a new password, and back to one from then")
	h.withToken("second").ends("changed", h.releaseOf("three", `PROCESSES={"worker": "sleep 1000"}`)...)
	h.ends("changed", rollback("TO=6be22dff6614")...)
	h.expect(shopPage+"; echo;"+oneOff+";"+shopStatus+"; pgrep -u shop sleep || true", "one of one\none of one second\nshop: 6be22dff6614 is active")
}
