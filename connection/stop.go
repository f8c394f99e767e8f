package connection

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	// graceTime is how long a command may clean up between SIGTERM and SIGKILL.
	graceTime = 2 * time.Second
	stopTime  = 15 * time.Second
	// A small system may have no ps. Both begin a line with id, state, parent and group, once the name is cut out.
	listProcesses = `if [ -r /proc/self/stat ]; then cat /proc/[0-9]*/stat; else ps -A -o pid= -o state= -o ppid= -o pgid=; fi`
)

var processName = regexp.MustCompile(`\(.*\)`)

type process struct {
	parent, group int
	isCat         bool
}

// stop ends what a busy shell runs, from a second shell. sshd would let it run on, and only its own user can signal it.
func stop(ctx context.Context, way route, busy *shell, commands []Command) error {
	ctx, cancel := context.WithTimeoutCause(context.WithoutCancel(ctx), stopTime, errors.New("the host did not answer in time"))
	defer cancel()
	second, err := way.open(ctx, false)
	if err != nil {
		return err
	}
	defer second.close()
	users := []Become{{}}
	for _, command := range commands {
		if command.As.changesUser() && !slices.Contains(users, command.As) {
			users = append(users, command.As)
		}
	}
	running, err := survey(ctx, second, users[:1], ":")
	target := busy.self.Load()
	found, there := running[target.pid]
	there = there && found.parent == target.parent
	// After its last command a shell is gone, and a sibling of it can tell the machine.
	if err != nil || !there && (!commands[0].last || second.self.Load().parent != target.parent) {
		return errors.Join(err, errors.New("its shell is not on the machine that answers now"))
	}
	action, doomed := ":", map[int]bool{}
	if there { // it is held, so that it starts no further command
		action = fmt.Sprint("kill -STOP ", target.pid)
		defer survey(ctx, second, users[:1], fmt.Sprint("kill -KILL ", target.pid)) //nolint:errcheck // a held shell does no harm
	}
	group := func() int {
		if commands[0].last {
			return target.pid
		}
		return int(busy.group.Load())
	}
	for round, began := 0, time.Now(); ; round++ {
		if running, err = survey(ctx, second, users, action); err != nil {
			return err
		}
		if doomed = offspring(running, doomed, target.pid, group()); len(doomed) == 0 {
			return nil
		}
		switch pids := slices.Sorted(maps.Keys(doomed)); {
		case round == 0:
			// The shell's own cats carry the output. Without them, a command would die of its first word while it cleans up.
			group := group()
			action = "kill -TERM " + spaced(slices.DeleteFunc(pids, func(pid int) bool { return group != 0 && running[pid].isCat && running[pid].group != group }))
		case time.Since(began) > graceTime:
			action = "kill -KILL " + spaced(pids)
		default:
			action = ":"
			time.Sleep(50 * time.Millisecond)
		}
	}
}

func spaced(numbers []int) string { return strings.Trim(fmt.Sprint(numbers), "[]") }

// survey runs a script as each user, and returns the live processes that they see afterwards.
func survey(ctx context.Context, s *shell, users []Become, script string) (map[int]process, error) {
	var listing strings.Builder
	var commands []Command
	for _, as := range users {
		commands = append(commands, Command{Script: script + "; " + listProcesses + "; true", As: as, Stdout: &listing, Contained: true, ReadOnly: true, Success: []int{0, 1}})
	}
	_, err := s.run(ctx, commands, func() error { return nil })
	running := map[int]process{}
	for line := range strings.Lines(listing.String()) {
		var pid int
		var state string
		p := process{isCat: strings.Contains(line, " (cat) ")}
		if _, err := fmt.Sscan(processName.ReplaceAllString(line, ""), &pid, &state, &p.parent, &p.group); err == nil && state[0] != 'Z' {
			running[pid] = p
		}
	}
	return running, err
}

// offspring returns the running command's processes: those found before, its group, and all below them or the shell.
// What an earlier command detached is none of these.
func offspring(running map[int]process, before map[int]bool, shell, group int) map[int]bool {
	found := map[int]bool{}
	for count := -1; count != len(found); {
		count = len(found)
		for pid, p := range running {
			if before[pid] || p.parent == shell || found[p.parent] || group != 0 && p.group == group && pid != shell {
				found[pid] = true
			}
		}
	}
	return found
}
