package fleet

import (
	"regexp"
	"syscall"
	"testing"

	"nopy/test/sshd"
)

func TestResumeAfterASignal(t *testing.T) {
	t.Parallel()
	for signal, recorded := range map[syscall.Signal]string{
		syscall.SIGINT:  "unchanged unchanged unchanged interrupted skipped skipped",
		syscall.SIGKILL: "unchanged unchanged unchanged pending pending pending",
	} {
		t.Run(signal.String(), func(t *testing.T) {
			f := newFleet(t, sshd.Options{Addresses: 3})
			f.cube("a", "", `note("a", host.name)`)
			f.cube("b", "schema: z.object({ ID: z.string().default(() => uniqid(12)) })", `
note("b", host.name, host.data.ID)
if host.name == "127.0.0.2":
    wait_for("go on")`)
			history := func() string { return words(f.Run(0, "history", "--json").Stdout, "0.outcomes.#.status") }
			command := f.start(f.everywhere("a", "b")...)
			f.await("log", "b 127.0.0.2", 1)
			equal(t, "outcomes during the run", history(), "unchanged unchanged unchanged pending pending pending")
			_ = command.Process.Signal(signal)
			_ = command.Wait()
			equal(t, "outcomes after it", history(), recorded)

			stopped := regexp.MustCompile(`b 127.0.0.2 \w+\n`).FindString(f.Read("log"))
			f.Write("log", "go on\n")
			f.Run(0, "--resume")
			if !regexp.MustCompile(`^go on\n` + stopped + `a 127.0.0.3\nb 127.0.0.3 \w+\n$`).MatchString(f.Read("log")) {
				t.Errorf("stopped in %s, and resumed with:\n%s", stopped, f.Read("log"))
			}
			equal(t, "outcomes at the end", history(), "unchanged unchanged unchanged unchanged unchanged unchanged")
		})
	}
}
