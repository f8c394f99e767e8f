package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// trial is a prepared row.
type trial struct {
	// warmUps run once, untimed, to fill the caches that a regular user has.
	warmUps []*runner
	runners []*runner
	targets []target
}

// runner is one command under measurement.
type runner struct {
	name string
	dir  string
	args []string
	// reset, if set, runs untimed before the command.
	reset func() error
	// verify judges the work, given the file that holds both output streams.
	verify      func(outputFile string) error
	watchMemory bool
	samples     []sample
}

type metric int

// Times are in seconds and memory in MB. CPU time includes the children that the command waited for.
// Round trips, and the kB sent and received, are those of the row's link, and include the login.
const (
	wall metric = iota
	cpu
	ownMemory
	treeMemory
	roundTrips
	sent
	received
	metricCount
)

type sample [metricCount]float64

func (t trial) warmedByItself() trial {
	t.warmUps = t.runners
	return t
}

func (t trial) warmUp(ctx context.Context, w *workspace) error {
	// nopy does not index a file that was written within the file clock's last tick.
	time.Sleep(50 * time.Millisecond)
	for _, r := range t.warmUps {
		if _, err := r.run(ctx, w); err != nil {
			return err
		}
	}
	return nil
}

// measure takes turns among the runners, so that a busy spell slows them all.
func (t trial) measure(ctx context.Context, w *workspace, repeats int) error {
	for round := range repeats {
		var times []string
		for _, r := range t.runners {
			s, err := r.run(ctx, w)
			if err != nil {
				return err
			}
			r.samples = append(r.samples, s)
			times = append(times, r.name+" "+duration(s[wall]))
		}
		fmt.Fprintf(os.Stderr, "   %d/%d  %s\n", round+1, repeats, strings.Join(times, "; "))
	}
	return nil
}

func (r *runner) run(ctx context.Context, w *workspace) (sample, error) {
	if r.reset != nil {
		if err := r.reset(); err != nil {
			return sample{}, err
		}
	}
	output, err := os.Create(filepath.Join(w.dir, "output"))
	if err != nil {
		return sample{}, err
	}
	defer output.Close()
	cmd := exec.CommandContext(ctx, w.tools[r.args[0]], r.args[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = r.dir, w.env(), output, output
	// In a session of its own, a command has no terminal to ask on and can be ended whole.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	before := w.traffic()
	s, err := timed(cmd, r.watchMemory)
	s.addTraffic(before, w.traffic())
	if err == nil {
		err = r.verify(output.Name())
	}
	if err != nil {
		return s, fmt.Errorf("%s: %w\n%s", r.name, err, tail(output))
	}
	return s, nil
}

func timed(cmd *exec.Cmd, watchMemory bool) (sample, error) {
	var s sample
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return s, err
	}
	peaks := func() (own, tree float64) { return 0, 0 }
	if watchMemory {
		peaks = watch(cmd.Process.Pid)
	}
	err := cmd.Wait()
	s[wall] = time.Since(began).Seconds()
	s[cpu] = (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
	s[ownMemory], s[treeMemory] = peaks()
	if err == nil && watchMemory && s[ownMemory] == 0 {
		err = fmt.Errorf("process %d ended before /proc showed its memory", cmd.Process.Pid)
	}
	return s, err
}

func tail(file *os.File) []byte {
	info, err := file.Stat()
	if err != nil {
		return nil
	}
	last := make([]byte, min(info.Size(), 1500))
	n, _ := file.ReadAt(last, info.Size()-int64(len(last)))
	return last[:n]
}

func (r *runner) sorted(m metric) []float64 {
	values := make([]float64, len(r.samples))
	for i, s := range r.samples {
		values[i] = s[m]
	}
	slices.Sort(values)
	return values
}

func (r *runner) median(m metric) float64 { return middle(r.sorted(m)) }

func middle(sorted []float64) float64 {
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
