package recovery

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"nopy/test/harness"
)

// guardedRoll has steps that wait while there is a file hold-STEP. Its rollback is a cube, and its last handler is given an output.
func guardedRoll(t *testing.T) *fleet {
	harness.Need(t, "pyinfra")
	f := newFleet(t, `, "cubeDirs": ["cubes"]`, "w1", "w2", "lb")
	f.Cube("rollback", "", "import os\nfrom pyinfra.operations import server\nserver.shell(f'echo rollback >> {os.environ[\"NOPY_PROJECT_DIR\"]}/log')\n")
	f.Write("nopyfile.mjs", `import { z } from 'zod'; import { output } from '@bitsquare/nopy-cubes';
		const action = (id) => ({ id, remote: true, dir: import.meta.dirname, schema: z.object({ WHO: z.string() }),
			run: 'while test -e hold-$0; do echo > holding-$0; sleep 0.02; done; echo $0 $WHO >> log' });
		const onProxy = (id) => ({ exec, host }) => exec(id, { WHO: output('address.NAME', { on: host }) }, { on: 'lb' });
		export default [
			action('drain'), action('release'), action('undrain'),
			{ id: 'address', remote: true, schema: z.object({ WHO: z.string() }), run: 'true', outputs: { NAME: 'echo $WHO' } },
			{ id: 'roll', dependencies: (_, { host }) => [['address', { WHO: host }]], after: [({ exec, host }) => exec('guarded', { WHO: host })] },
			{ id: 'guarded', remote: true, schema: z.object({ WHO: z.string() }), before: [onProxy('drain')],
				after: [({ exec, host }) => exec('release', { WHO: host }), onProxy('undrain')],
				onFailure: [({ exec }) => exec('rollback'), onProxy('undrain')] }]`)
	return f
}

func TestOnFailureRunsAfterTheFirstSignal(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		t.Run(signal.String(), func(t *testing.T) {
			f := guardedRoll(t)
			f.Write("hold-release", "")
			deploy := f.start("roll", "--host", "w1,w2")
			f.await("holding-release")
			must(t, deploy.Process.Signal(signal))
			f.finish(deploy, 128+int(signal))
			equal(t, "steps", f.Read("log"), "drain w1\nrollback\nundrain w1\n")
			contains(t, f.Read("said"), "onFailure steps are running. A second signal ends nopy at once")
			equal(t, "status", f.status("hosts.0.[runs.0.result,openTurns]"), `["interrupted",[]]`)

			// They have undone the turn, so a resume starts it again.
			must(t, os.Remove(f.path("hold-release")))
			f.Write("log", "")
			f.Run(0, "--resume")
			equal(t, "resumed steps", f.Read("log"), "drain w1\nrelease w1\nundrain w1\ndrain w2\nrelease w2\nundrain w2\n")
			f.Run(0, "status", "--exit-code")
		})
	}
}

func TestASecondSignalEndsOnFailureAtOnce(t *testing.T) {
	f := guardedRoll(t)
	f.Write("hold-release", "")
	f.Write("hold-undrain", "")
	deploy := f.start("roll", "--host", "w1")
	f.await("holding-release")
	must(t, deploy.Process.Signal(syscall.SIGINT))
	f.await("holding-undrain")
	must(t, deploy.Process.Signal(syscall.SIGINT))
	f.finish(deploy, 130)
	equal(t, "open turns", f.status("hosts.0.openTurns"), `["guarded"]`)
	must(t, os.Remove(f.path("hold-undrain")))
	if !harness.Eventually(func() bool { return strings.Contains(f.Read("log"), "undrain") }) {
		t.Error("the command that was left running never ended")
	}
}

func TestASignalBeforeTheCubesOwnStepLeavesTheTurnOpen(t *testing.T) {
	f := guardedRoll(t)
	f.Write("hold-drain", "")
	deploy := f.start("roll", "--host", "w1")
	f.await("holding-drain")
	must(t, deploy.Process.Signal(syscall.SIGINT))
	f.finish(deploy, 130)
	equal(t, "steps", f.Read("log"), "")
	contains(t, f.Read("said"), "The turn of guarded on w1 is left open")
	equal(t, "open turns", f.status("hosts.0.openTurns"), `["guarded"]`)
}

func TestTheFirstSignalDoesNotStopAnOnFailureStep(t *testing.T) {
	f := newFleet(t, "", "w1")
	f.Write("nopyfile.mjs", `export default [
		{ id: 'mend', run: 'echo > holding; until test -e go; do sleep 0.02; done; echo mended > log' },
		{ id: 'app', remote: true, run: 'false', onFailure: [({ exec }) => exec('mend')] }]`)
	deploy := f.start("app", "--host", "w1")
	f.await("holding")
	must(t, deploy.Process.Signal(syscall.SIGTERM))
	if !harness.Eventually(func() bool { return strings.Contains(f.Read("said"), "second signal") }) {
		t.Error("nopy does not say why it goes on")
	}
	f.Write("go", "")
	f.finish(deploy, 143)
	equal(t, "steps", f.Read("log"), "mended\n")
}

func TestOnFailureWaitsForTheStepsThatAreStopping(t *testing.T) {
	f := newFleet(t, "", "quick", "slow")
	f.Write("nopyfile.mjs", `const remote = { remote: true, dir: import.meta.dirname };
		export default [
			{ id: 'slow', ...remote, run: 'trap "sleep 0.5; echo stopped >> log; exit 1" TERM; echo > slow; while :; do sleep 0.02 || :; done' },
			{ id: 'quick', ...remote, run: 'echo > quick; exec sleep 600', onFailure: [({ exec }) => exec('mend')] },
			{ id: 'mend', ...remote, run: 'echo mended >> log' },
			{ id: 'all', remote: true, dependencies: (_, { host }) => [host] }]`)
	deploy := f.start("all", "--host", "quick,slow", "--parallel", "2")
	f.await("slow")
	f.await("quick")
	must(t, deploy.Process.Signal(syscall.SIGTERM))
	f.finish(deploy, 143)
	equal(t, "steps", f.Read("log"), "stopped\nmended\n")
}
