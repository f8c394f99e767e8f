package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"
)

// watch follows a process until the returned function is called. That gives
// the peak resident memory of the process alone, and the highest sampled sum
// over it and its descendants, with shared pages counted once. The peak in
// wait4's rusage will not do: it takes in the children, and this program too.
func watch(pid int) func() (own, tree float64) {
	var own, tree float64
	var watchers sync.WaitGroup
	done := make(chan struct{})
	every := func(pause func() time.Duration, read func()) {
		watchers.Go(func() {
			for {
				select {
				case <-done:
					return
				case <-time.After(pause()):
					read()
				}
			}
		})
	}
	began := time.Now()
	// The kernel keeps the peak only while the process lives, so a short one is read without rest.
	every(func() time.Duration { return min(time.Since(began).Truncate(time.Second), 20*time.Millisecond) },
		func() { own = max(own, procMB(pid, "status", "VmHWM:")) })
	every(func() time.Duration { return 400 * time.Millisecond },
		func() { tree = max(tree, treeMB(pid, childrenByParent())) })
	return func() (float64, float64) {
		close(done)
		watchers.Wait()
		return own, tree
	}
}

func treeMB(pid int, children map[int][]int) float64 {
	sum := procMB(pid, "smaps_rollup", "Pss:")
	for _, child := range children[pid] {
		sum += treeMB(child, children)
	}
	return sum
}

func childrenByParent() map[int][]int {
	children := map[int][]int{}
	folders, _ := filepath.Glob("/proc/[0-9]*")
	for _, folder := range folders {
		pid, _ := strconv.Atoi(filepath.Base(folder))
		parent, _ := strconv.Atoi(labelled(folder+"/status", "PPid:"))
		children[parent] = append(children[parent], pid)
	}
	return children
}

func procMB(pid int, file, label string) float64 {
	return megabytes(labelled(fmt.Sprintf("/proc/%d/%s", pid, file), label))
}

// megabytes converts the kernel's "123 kB", which counts in 1024s, to millions of bytes.
func megabytes(text string) float64 {
	kibibytes, _ := strconv.ParseFloat(strings.TrimSuffix(text, " kB"), 64)
	return kibibytes * 1024 / 1e6
}

// labelled returns the rest of a file's first line that starts with label, or nothing.
func labelled(file, label string) string {
	content, _ := os.ReadFile(file)
	for line := range strings.Lines(string(content)) {
		if rest, found := strings.CutPrefix(line, label); found {
			return strings.Trim(rest, " \t\n:\"")
		}
	}
	return ""
}
