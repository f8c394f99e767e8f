package recovery

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"nopy/test/harness"
)

func TestStatusTellsARunningRunFromAKilledOne(t *testing.T) {
	for _, locked := range []bool{true, false} {
		t.Run(fmt.Sprint("locked ", locked), func(t *testing.T) {
			f := newFleet(t, "", "w1")
			if !locked {
				f.Write(".nopyrc.json", `{"hosts": ["w1"]}`)
			}
			f.Write("nopyfile.mjs", `export default [
				{ id: 'hold', remote: true, dir: import.meta.dirname, run: 'echo > holding; until test -e go || ! test -e holding; do sleep 0.02; done' }]`)
			holder := f.start("hold", "--host", "w1")
			f.await("holding")
			shown := f.Run(3, "status", "--exit-code").Stdout
			contains(t, shown, "w1  hold  running")
			if held := fmt.Sprintf("(process %d) since", holder.Process.Pid); strings.Contains(shown, held) != locked {
				t.Errorf("the holder of the lock is wrong in:\n%s", shown)
			}
			must(t, holder.Process.Kill())
			if !harness.Eventually(func() bool { return f.status("hosts.0.runs.#.result") == `["cut short"]` }) {
				t.Error("a killed run counts as running for as long as its command does")
			}
			f.Write("go", "")
			if !harness.Eventually(func() bool { return f.status("hosts.0.lockHolder") == "" }) {
				t.Error("a killed run still counts as the holder of the lock")
			}
		})
	}
}

func TestStatusShowsTheFirstLineOfEachNote(t *testing.T) {
	shown := onOwnDisk(t, "{}", "export default []", `
mkdir -p /var/lib/nopy/status/folder
cd /var/lib/nopy/status
printf 'shop: 3fa9c1d is active\nsecond line\n' >shop
printf '==> blog <==\033[2J' >'a blog'
: >empty
mkfifo pipe
cd - >/dev/null
nopy status --host @local --exit-code
nopy status --host @local --json | tr -d ' \n'`)
	contains(t, shown, "no run recorded\n        ==> blog <==\\x1b[2J\n        shop: 3fa9c1d is active\n{", `"notes":["==>blog<==\u001b[2J","shop:3fa9c1disactive"]`)
}

// Packets that cross on the link add a trip or hide one. So each count is a median, and each bound has one to spare.
func TestTheRecordCostsFewRoundTrips(t *testing.T) {
	f := newFleet(t, `, "targets": {"rolled": [["roll", {}, {"on": ["w1", "w2"]}]]}`, "w1", "w2", "lb")
	f.Write("nopyfile.mjs", `import { z } from 'zod';
		const step = { remote: true, run: 'true', schema: z.object({ N: z.string().default('') }) };
		export default [
			{ id: 'step', ...step }, { id: 'first', ...step }, { id: 'last', ...step },
			{ id: 'roll', ...step, before: [({ exec, host }) => exec('step', { N: host }, { on: 'lb' })] }]`)
	trips := func(arguments ...string) int {
		counts := make([]int, 5)
		for i := range counts {
			before := f.links["w1"].RoundTrips()
			f.Run(0, arguments...)
			counts[i] = f.links["w1"].RoundTrips() - before
		}
		slices.Sort(counts)
		return counts[len(counts)/2]
	}
	for line, allowed := range map[string]int{"first last --host w1": 2, "rolled": 4, "first roll last --host w1,w2": 5} {
		words := strings.Fields(line)
		if cost := trips(words...) - trips(append(words, "--no-save-history")...); cost > allowed {
			t.Errorf("the record of %q costs %d round trips, want at most %d", line, cost, allowed)
		}
	}
}
