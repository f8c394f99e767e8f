package recovery

import (
	"fmt"
	"strings"
	"testing"
)

func TestATaskWithUnlessAndOutputsTakesTwoRoundTrips(t *testing.T) {
	const tasks = 6
	f := newFleet(t, "", "w1")
	f.Write("nopyfile.mjs", fmt.Sprintf(`const outputs = { A: 'echo a', B: 'echo b', C: { run: 'echo hush', secret: true } };
		const kinds = {
			runs: { unless: 'exit 3', run: 'true' }, holds: { unless: 'true', run: 'false' },
			plain: { run: 'true' }, entries: { run: ['true', 'true'] },
		};
		export default [{ id: 'login', remote: true, run: 'true' }, ...Object.entries(kinds).flatMap(([kind, fields]) => {
			const all = Array.from({ length: %d }, (_, n) => ({ id: kind + n, remote: true, outputs, ...fields }));
			return [...all, { id: kind, remote: true, dependencies: ['login', ...all.map((task) => task.id)] }];
		})]`, tasks))
	// Packets that cross on the link count as a trip, so the least of a few runs is taken, and half a trip allowed.
	trips := func(task string, enough int) int {
		least := 1000
		for tries := 0; tries < 4 && least > enough; tries++ {
			before := f.links["w1"].RoundTrips()
			f.Run(0, task, "--host", "w1", "--no-save-history")
			least = min(least, f.links["w1"].RoundTrips()-before)
		}
		return least
	}
	login := trips("login", 0)
	for kind, each := range map[string]int{"runs": 2, "holds": 2, "plain": 1, "entries": 3} {
		allowed := login + tasks*each + tasks/2
		if got := trips(kind, allowed); got > allowed {
			t.Errorf("%s: %d tasks take %d round trips, want %d for each", kind, tasks, got-login, each)
		}
	}
}

// newSharedTrip has the task `work`, with the given fields and three outputs. Each of its commands notes
// its name in the file `ran`, and then sources the file of that name, which a test may write.
func newSharedTrip(t *testing.T, fields string) *fleet {
	t.Helper()
	f := newFleet(t, "", "w1")
	f.Write(".nopyrc.json", fmt.Sprintf(`{"hosts": ["w1"], "hostStateDir": %q %s}`, f.path("state"), fields))
	f.Write("nopyfile.mjs", `import { output } from '@bitsquare/nopy-cubes'; import { z } from 'zod';
		const noted = (name, rest) => 'printf "' + name + ' " >>ran; if [ -e ' + name + ' ]; then . ./' + name + '; fi; ' + rest;
		export default [
			{ id: 'work', remote: true, dir: import.meta.dirname, unless: noted('unless', 'test -e made'), run: noted('script', 'touch made; echo says hush-4711'),
				outputs: { A: noted('a', 'echo one'), B: { run: noted('b', 'echo hush-4711'), secret: true }, C: noted('c', 'echo "three${FRESH-}"') } },
			{ id: 'note', schema: z.object({ A: z.string(), C: z.string() }), run: 'echo "$A $C" >noted' },
			{ id: 'all', remote: true, dependencies: ['work', ['note', { A: output('work.A'), C: output('work.C') }]] }]`)
	return f
}

// attempt runs `all`, checks which commands that has run and that the secret is not shown, and returns what nopy said.
func (f *fleet) attempt(status int, commands string, more ...string) string {
	f.T.Helper()
	f.Write("ran", "")
	result := f.Run(status, append([]string{"all", "--host", "w1", "--no-save-history", "-v"}, more...)...)
	said := result.Stdout + result.Stderr
	if got := strings.TrimSpace(f.Read("ran")); got != commands || strings.Contains(said, "hush-4711") {
		f.T.Errorf("ran %q, want %q and no secret\n%s", got, commands, said)
	}
	return said
}

func TestEachFailureInASharedTripIsItsOwn(t *testing.T) {
	f := newSharedTrip(t, "")

	t.Log("a script that fails keeps its mark, and only the secret output is read")
	f.Write("script", "touch made; echo says hush-4711; exit 7")
	contains(t, f.attempt(1, "unless script b"), "exit status 7")
	contains(t, f.attempt(1, "unless b"), "unless holds, but the task's last run did not succeed")

	t.Log("an output that fails stops the later ones, and leaves no mark")
	f.Write("script", "")
	f.Write("a", "echo no such thing >&2; exit 4")
	contains(t, f.attempt(1, "script a b", "--force"), "the command of output A failed: exit status 4: no such thing")
	f.Write("a", "")
	f.Write("c", "echo not hush-4711 >&2; exit 5")
	contains(t, f.attempt(1, "unless a b c b"), "the command of output C failed: exit status 5: not ********")
	f.Write("c", "yes")
	contains(t, f.attempt(1, "script a b c b", "--force"), "the command of output C failed: it prints more than the limit")
	f.Write("c", "")
	f.attempt(0, "unless a b c")
	equal(t, "noted", f.Read("noted"), "one three\n")
}

func TestATaskWhoseMarkCannotBeLeftDoesNotStart(t *testing.T) {
	f := newSharedTrip(t, "")
	f.Write("state", "a file in the place of the folder")
	contains(t, f.attempt(1, "unless b"), "cannot keep track of the task in "+f.path("state"))
}

func TestOutputsAreKeptApartFromAProgramInTheBackground(t *testing.T) {
	f := newSharedTrip(t, "")
	f.Write("script", "while [ ! -e noted ] && [ -e script ]; do echo noise; echo noise >&2; sleep 0.01; done &")
	contains(t, f.attempt(0, "unless script a b c"), "still holds its output")
	equal(t, "noted", f.Read("noted"), "one three\n")
}

func TestOutputsSeeTheLoginThatTheirTaskHasChanged(t *testing.T) {
	f := newSharedTrip(t, "")
	f.Write("script", `echo '# changed' >>~/.profile; echo "$SSH_CONNECTION" >before`)
	f.Write("a", `[ "$SSH_CONNECTION" != "$(cat before)" ]  || exit 9`)
	f.attempt(0, "unless script a b c")
	f.Write("a", "")
	f.attempt(0, "unless a b c")
}

func TestAnOutputWhoseLinkIsLostAfterItsTaskIsReadOnANewOne(t *testing.T) {
	f := newSharedTrip(t, "")
	f.Write("a", "if [ ! -e waiting ]; then echo >waiting; while [ -e a ]; do sleep 0.05; done; fi")
	run := f.start("all", "--host", "w1")
	f.await("waiting")
	// The task's end went over the link before the output began, but may not have reached nopy yet.
	f.Run(0, "exec", "--host", "w1", "--", "true")
	f.links["w1"].Cut()
	f.finish(run, 0)
	equal(t, "ran", f.Read("ran"), "unless script a a b c ")
}

func TestAnOutputThatHangsAfterItsTaskTimesOutByItself(t *testing.T) {
	f := newSharedTrip(t, "")
	f.Write("c", "sleep 1000")
	contains(t, f.attempt(1, "unless script a b c b", "--timeout", "10s"), "the command of output C failed: timed out after 10s")
	f.Write("c", "")
	f.attempt(0, "unless a b c")
}
