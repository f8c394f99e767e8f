package main

import (
	"fmt"
	"io"
	"runtime"
	"strings"
)

// target is a figure derived from medians, with the bound it should keep.
type target struct {
	what, unit string
	value      func() float64
	bound      float64
	atLeast    bool
}

// noTarget is the bound of a figure that is only reported.
const noTarget = 0.0

func faster(nopy, peer *runner, factor float64) target {
	ratio := func() float64 { return peer.median(wall) / nopy.median(wall) }
	return target{"speed of " + nopy.name + " over " + peer.name, "x", ratio, factor, true}
}

func slower(r, base *runner) target {
	return atMost("time of "+r.name+" over "+base.name, "x", noTarget, func() float64 { return r.median(wall) / base.median(wall) })
}

func atMost(what, unit string, bound float64, value func() float64) target {
	return target{what, unit, value, bound, false}
}

func (t target) verdict() (bound, result string) {
	sign, met := "≤", t.value() <= t.bound
	if t.atLeast {
		sign, met = "≥", t.value() >= t.bound
	}
	bound = fmt.Sprintf("%s %g%s", sign, t.bound, t.unit)
	switch {
	case t.bound == noTarget:
		return "", ""
	case met:
		return bound, "met"
	}
	return bound, "**missed**"
}

type outcome struct {
	row
	trial
}

func report(out io.Writer, outcomes []outcome, tools toolbox, small bool) {
	line := func(cells ...string) { fmt.Fprintf(out, "| %s |\n", strings.Join(cells, " | ")) }
	table := func(title string, columns ...string) {
		fmt.Fprintf(out, "\n## %s\n\n", title)
		line(columns...)
		fmt.Fprintln(out, strings.Repeat("|---", len(columns))+"|")
	}
	if small {
		fmt.Fprintln(out, "These runs were shrunk by `-small`: the sizes named below do not apply.")
	}

	table("Targets", "Work", "Figure", "Measured", "Target", "Result")
	for _, o := range outcomes {
		for _, t := range o.targets {
			bound, result := t.verdict()
			if small {
				result = "not judged"
			}
			line(o.work, t.what, fmt.Sprintf("%.2f%s", t.value(), t.unit), bound, result)
		}
	}

	table("Times", "Row", "Command", "Median", "Range", "CPU, with awaited children", "Runs", "Own peak memory", "With children")
	for _, o := range outcomes {
		for _, r := range o.runners {
			times := r.sorted(wall)
			line("`"+o.name+"`", r.name, duration(r.median(wall)), duration(times[0])+" to "+duration(times[len(times)-1]),
				duration(r.median(cpu)), fmt.Sprint(len(times)), memory(r.median(ownMemory)), memory(r.median(treeMemory)))
		}
	}

	if counted := trafficLines(outcomes); len(counted) > 0 {
		table("Traffic, with the login", "Row", "Command", "Round trips", "Sent", "Received")
		for _, cells := range counted {
			line(cells...)
		}
	}

	table("Machine", "Part", "Version")
	line("Processor", fmt.Sprintf("%s, %d cores, %s", labelled("/proc/cpuinfo", "model name"), runtime.NumCPU(), runtime.GOARCH))
	line("Memory", fmt.Sprintf("%.0f GB", megabytes(labelled("/proc/meminfo", "MemTotal:"))/1000))
	line("System", labelled("/etc/os-release", "PRETTY_NAME=")+", Linux "+labelled("/proc/sys/kernel/osrelease", ""))
	line("Go", runtime.Version())
	for _, version := range tools.versions() {
		line(version[:]...)
	}
}

func duration(seconds float64) string {
	if seconds < 1 {
		return fmt.Sprintf("%.1f ms", seconds*1000)
	}
	return fmt.Sprintf("%.2f s", seconds)
}

func memory(mb float64) string {
	if mb == 0 {
		return ""
	}
	return fmt.Sprintf("%.0f MB", mb)
}
