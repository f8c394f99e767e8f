package main

import (
	"fmt"
	"slices"
	"time"
)

// row is one piece of work, given to nopy and its peers alike.
type row struct {
	name, work string
	repeats    int
	prepare    func(*workspace) trial
}

// The round trips of a link within a country, and of one across an ocean.
const near, far = 20 * time.Millisecond, 100 * time.Millisecond

func rows() []row {
	all := []row{
		{"ssh", "20 cubes of 3 operations, one loopback sshd", 3, overSSH},
		{"local", "20 cubes on @local", 3, onLocal},
		{"rerun", "20 cubes that change nothing, one loopback sshd", 3, overLink(0, true, 3)},
		{"latency-first", "20 cubes at 20 ms round trip", 3, overLink(near, false, 3)},
		{"latency-rerun", "20 cubes that change nothing, at 20 ms", 3, overLink(near, true, 4)},
		{"far-first", "20 cubes at 100 ms round trip", 1, overLink(far, false, 2.5)},
		{"far-rerun", "20 cubes that change nothing, at 100 ms", 1, overLink(far, true, 3.5)},
		{"trips-cubes", "Round trips of 20 new cubes and of their check, at 20 ms", 3, cubeTrips},
		{"trips-files", "files.sync of 100 files and a loop of 50 templates, at 20 ms", 3, manyFiles},
		{"one", "One cube over SSH", 7, oneCube},
		{"tasks-one", "One small task", 31, oneTask},
		{"tasks-programs", "100 tasks that each run a program", 15, manyTasks(copies)},
		{"tasks-output", "100 tasks that each send a program's output to a file", 15, manyTasks("cat in/NAME > out/NAME")},
		{"tasks-scripts", "100 tasks of two commands", 15, manyTasks("mkdir -p out && cp in/NAME out/NAME")},
		{"tasks-fresh", "100 up-to-date tasks over 10,000 sources", 7, freshTasks},
		{"includes", "Plan a project of 50 included task files", 31, manyIncludes},
		{"watch-save", "From a save to the start of its task, with 10,000 sources", 9, watchLatency},
		{"watch-long", "A watch over 1,000 rebuilds", 1, watchAtLength},
		{"exec", "One command on 50 hosts, 8 at once", 9, execOnHosts},
		{"exec-master", "One command at 20 ms, with ControlPersist", 9, keptMasters},
		{"lock-one", "The lock and the log: 20 cubes that change nothing, at 20 ms", 21, lockCost(20, 1, near)},
		{"lock-fleet", "The lock and the log: 5 cubes that change nothing on 50 hosts", 3, lockCost(5, 50, 0)},
		{"record-one", "The record: 20 cubes that change nothing, at 20 ms", 21, recordCost(20, 1, near)},
		{"record-fleet", "The record: 5 cubes that change nothing on 50 hosts", 3, recordCost(5, 50, 0)},
		{"status", "nopy status of 50 hosts, 8 at once", 9, statusOfHosts},
		{"log", "nopy log with 100 runs of 1,000 steps", 15, logAnswers},
	}
	for _, family := range []struct {
		name, work string
		repeats    int
		prepare    func(*workspace, int) trial
	}{
		{"plan", "Plan 3 cubes of %d, index warm", 15, planWarm},
		{"new", "Plan 3 cubes of %d, with a value that no plan has had", 15, planNewValues},
		{"cold", "Plan 3 cubes of %d, no cache", 3, planCold},
		{"quick", "Quick commands with %d cubes", 7, quickCommands},
	} {
		for _, size := range []int{22, 1000, 10000} {
			all = append(all, row{
				fmt.Sprint(family.name, "-", size), fmt.Sprintf(family.work, size), family.repeats,
				func(w *workspace) trial { return family.prepare(w, size) },
			})
		}
	}
	return append(all,
		row{"memory", "Memory with 1000 cubes", 5, catalogueMemory},
		row{"flood", "Memory while a cube prints 1 GB", 1, flood},
		row{"zod", "Plan 3 cubes of 1000 with the project's own zod", 5, ownZod},
		row{"steps", "Plan chains of 50 and 500 steps", 5, longPlans},
		row{"stages", "Plan 20 steps on 100 and on 1000 hosts, in three stages", 3, stages},
		row{"growth-hosts", "Plan 10 steps on 200 and on 2000 hosts", 3, moreHosts},
		row{"growth-steps", "Plan 2000 and 20000 tasks", 3, moreSteps},
		row{"growth-outputs", "Plan 200 and 2000 hosts that each take an output from all", 3, moreOutputs},
		row{"journal", "100 steps that do nothing, on 200 and on 2000 hosts", 1, recording},
		row{"masking", "A cube prints 100 MB with 50 secrets in it", 3, masking},
		row{"fleet", "20 cubes on 8 hosts, 8 at once", 1, fleet},
		row{"hosts-first", "5 cubes on 50 hosts, 8 at once", 3, onFiftyHosts(false, 1.15)},
		row{"hosts-rerun", "5 cubes that change nothing on 50 hosts, 8 at once", 3, onFiftyHosts(true, 1.1)},
		row{"hosts-kept", "5 cubes that change nothing on 50 hosts, with ControlPersist", 3, onKeptMasters},
		row{"no-fork", "20 cubes at 20 ms with NOPY_NO_FORK=1, as on macOS", 3, withoutForking},
		row{"hosts-memory", "Memory with 200 hosts, 16 at once", 1, fleetMemory},
		row{"sync-near", "files.sync of 500 files with sudo, one loopback sshd", 1, syncFiles(0)},
		row{"sync-far", "files.sync of 500 files with sudo, at 100 ms", 1, syncFiles(far)},
		row{"upload-near", "A 200 MB upload, one loopback sshd", 3, upload(0, noTarget)},
		row{"upload-far", "A 200 MB upload at 100 ms", 1, upload(far, 0.8)},
		row{systemRows + "-application", "A repeat of the manual's one-host application, at 20 ms", 3, applicationRepeat},
		row{systemRows + "-basics", "apt, systemd and server.user with sudo at 100 ms", 1, system},
		row{"attach", "1 GB through exec -i, each way, one loopback sshd", 11, attachedData},
		row{systemRows + "-release", "app:release of 38 MB in 2000 files with one changed, at 20 ms", 3, oneFileChanged},
		row{"unless", "20 remote tasks with unless and three outputs, at 20 ms", 3, tasksWithUnless},
		row{"scale", "5 cubes on 50 and on 200 hosts, 8 at once", 1, scale},
	)
}

func overSSH(w *workspace) trial {
	d := newDeployment(w, w.size(20, 2), w.sshHosts(1, 0))
	nopy, loop, single, ansible, mitogen := d.nopy(), d.loop(), d.singleCall(), d.ansible(), d.mitogen()
	return d.trial([]*runner{nopy, loop, single, ansible, mitogen},
		faster(nopy, loop, 5), faster(nopy, single, 2), faster(nopy, ansible, 4), faster(nopy, mitogen, 3))
}

func onLocal(w *workspace) trial {
	d := newDeployment(w, w.size(20, 2), hosts{names: []string{"@local"}})
	return d.against(d.loop(), false, 3.5)
}

// overLink compares nopy with Ansible and Mitogen, on a first deploy or on one that changes nothing.
func overLink(roundTrip time.Duration, repeat bool, factor float64) func(*workspace) trial {
	return func(w *workspace) trial {
		d := newDeployment(w, w.size(20, 2), w.sshHosts(1, roundTrip))
		return d.against(d.mitogen(), repeat, factor)
	}
}

func onFiftyHosts(repeat bool, factor float64) func(*workspace) trial {
	return func(w *workspace) trial {
		d := newDeployment(w, w.size(5, 1), w.sshHosts(w.size(50, 4), 0))
		return d.against(d.singleCall(), repeat, factor)
	}
}

func (d deployment) against(peer *runner, repeat bool, factor float64) trial {
	nopy := d.nopy()
	t := d.trial([]*runner{nopy, peer}, faster(nopy, peer, factor))
	if repeat {
		return d.repeated(t)
	}
	return t
}

func fleetMemory(w *workspace) trial {
	d := newDeployment(w, w.size(2, 1), w.sshHosts(w.size(200, 20), 0))
	nopy := d.nopy()
	nopy.args[slices.Index(nopy.args, "--parallel")+1], nopy.watchMemory = "16", true
	return d.trial([]*runner{nopy}, atMost("own peak memory", " MB", 100, func() float64 { return nopy.median(ownMemory) }))
}

func oneCube(w *workspace) trial {
	d := newDeployment(w, 1, w.sshHosts(1, 0))
	nopy, plain := d.nopy(), d.singleCall()
	return d.trial([]*runner{nopy, plain}, faster(nopy, plain, 1))
}

func fleet(w *workspace) trial {
	d := newDeployment(w, w.size(20, 2), w.sshHosts(w.size(8, 2), 0))
	nopy, loop, single, ansible := d.nopy(), d.loop(), d.singleCall(), d.ansible()
	return d.trial([]*runner{nopy, loop, single, ansible}, faster(nopy, loop, 11), faster(nopy, ansible, 4), faster(nopy, single, noTarget))
}

// growth is how far a figure may rise and still count as flat.
const growth = 1.25

func scale(w *workspace) trial {
	many := newDeployment(w, w.size(5, 1), w.sshHosts(w.size(200, 20), 0))
	many.configure("") // with a lock, every login lasts for the whole run
	few := many.onFirst(len(many.hosts.names) / 4)
	var runners []*runner
	for _, d := range []deployment{few, many} {
		for _, r := range []*runner{d.nopy(), d.singleCall()} {
			r.name += fmt.Sprintf(", %d hosts", len(d.hosts.names))
			r.watchMemory = true
			runners = append(runners, r)
		}
	}
	small, large := runners[0], runners[2]
	return many.trial(runners,
		atMost("time per host, large fleet over small", "x", growth, func() float64 { return large.median(wall) / 4 / small.median(wall) }),
		atMost("memory with children, large fleet over small", "x", growth, func() float64 { return large.median(treeMemory) / small.median(treeMemory) }),
		faster(small, runners[1], noTarget), faster(large, runners[3], noTarget))
}

// overDryRun is how many times as fast as `task --dry` every plan is to be.
const overDryRun = 2

// planNewValues has the index warm, and an answer in no transcript.
func planNewValues(w *workspace, size int) trial {
	c := newCatalogue(w, "project", w.size(size, 22), 3)
	nopy, task := c.printOnly(), c.peer("task", "--dry")
	words, plans := nopy.args, 0
	nopy.reset = func() error {
		plans++
		nopy.args = append(slices.Clone(words), fmt.Sprint("ROOT=/srv/new", plans))
		return nil
	}
	nopy.verify = func(outputFile string) error {
		return occurs(fmt.Sprint("/srv/new", plans), c.chain)(outputFile)
	}
	return trial{runners: []*runner{nopy, task}, targets: []target{faster(nopy, task, overDryRun)}}.warmedByItself()
}

func planWarm(w *workspace, size int) trial {
	c := newCatalogue(w, "project", w.size(size, 22), 3)
	task, just := c.peer("task", "--dry"), c.peer("just", "--dry-run")
	overJust := noTarget
	if size >= 10000 {
		overJust = 1
	}
	t := trial{runners: []*runner{c.printOnly(), c.graph(), task, just}}
	for _, nopy := range t.runners[:2] {
		t.targets = append(t.targets, faster(nopy, task, overDryRun), faster(nopy, just, overJust))
	}
	return t.warmedByItself()
}

func planCold(w *workspace, size int) trial {
	c := newCatalogue(w, "project", w.size(size, 22), 3)
	t := trial{runners: []*runner{w.cold(c.printOnly()), w.cold(c.graph())}}
	for _, r := range t.runners {
		t.targets = append(t.targets, atMost(r.name+": whole CPU time per manifest", " ms", 0.5, func() float64 {
			return r.median(cpu) * 1000 / float64(len(c.cubes))
		}))
	}
	return t
}

func quickCommands(w *workspace, size int) trial {
	c := newCatalogue(w, "project", w.size(size, 22), 3)
	task := c.command("task --list", mentions(c.cubes), "task", "--list")
	t := trial{runners: []*runner{
		c.command("nopy --version", prints(`\d+\.\d+|dev`), "nopy", "--version"),
		c.command("nopy history", mentions(c.recordHistory()), "nopy", "history"),
		c.command("nopy list", mentions(c.cubes), "nopy", "list"),
		c.command("nopy completion", mentions(c.cubes), "nopy", "__complete", "install", ""),
	}}
	for _, nopy := range t.runners {
		t.targets = append(t.targets, faster(nopy, task, 2))
	}
	t.runners = append(t.runners, task)
	return t.warmedByItself()
}

func catalogueMemory(w *workspace) trial {
	c := newCatalogue(w, "project", w.size(1000, 22), 3)
	d := deployment{catalogue: c, hosts: hosts{names: []string{"@local"}}}
	d.cubes = c.planned()
	// The cold run goes first in each round, and leaves the index for the others.
	t := trial{runners: []*runner{w.cold(c.printOnly()), c.printOnly(), d.nopy()}}
	for _, r := range t.runners {
		t.targets = append(t.targets, within60MB(r))
	}
	return t
}

func within60MB(r *runner) target {
	r.watchMemory = true
	return atMost(r.name+": own peak memory", " MB", 60, func() float64 { return r.median(ownMemory) })
}

func flood(w *workspace) trial {
	little, much := talker(w, w.size(100, 2), 0), talker(w, w.size(1000, 20), 0)
	little.watchMemory = true
	return trial{warmUps: []*runner{little}, runners: []*runner{little, much}, targets: []target{
		within60MB(much),
		atMost("own peak memory with ten times the output", "x", growth, func() float64 { return much.median(ownMemory) / little.median(ownMemory) }),
	}}
}

func masking(w *workspace) trial {
	plain, masked := talker(w, w.size(100, 2), 0), talker(w, w.size(100, 2), tokenCount)
	return trial{runners: []*runner{plain, masked}, targets: []target{slower(masked, plain)}}.warmedByItself()
}

func ownZod(w *workspace) trial {
	builtIn, own := newCatalogue(w, "built-in", w.size(1000, 22), 3), newCatalogue(w, "own", w.size(1000, 22), 3)
	own.installZod()
	var t trial
	for _, c := range []catalogue{builtIn, own} {
		for _, r := range []*runner{w.cold(c.printOnly()), c.printOnly()} {
			r.name += ", " + c.folder + " zod"
			t.runners = append(t.runners, r)
		}
	}
	task := own.peer("task", "--dry")
	t.runners = append(t.runners, task)
	t.targets = []target{slower(t.runners[2], t.runners[0]), slower(t.runners[3], t.runners[1]), faster(t.runners[3], task, overDryRun)}
	return t
}

func longPlans(w *workspace) trial {
	var t trial
	for _, steps := range []int{w.size(50, 5), w.size(500, 20)} {
		c := newCatalogue(w, fmt.Sprint("chain-", steps), steps, steps)
		nopy, task := c.printOnly(), c.peer("task", "--dry")
		for _, r := range []*runner{nopy, task} {
			r.name += fmt.Sprintf(", %d steps", steps)
			t.runners = append(t.runners, r)
		}
		t.targets = append(t.targets, faster(nopy, task, overDryRun))
	}
	return t.warmedByItself()
}
