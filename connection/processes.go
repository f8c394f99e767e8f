package connection

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// listProcesses prefers /proc, since a small system may have no ps. Without the name, a line of either starts with id, state, parent and group.
const listProcesses = `if [ -r /proc/self/stat ]; then cat /proc/[0-9]*/stat; else ps -A -o pid= -o state= -o ppid= -o pgid=; fi`

var processName = regexp.MustCompile(`\(.*\)`)

// process is a process on a host.
type process struct {
	pid, parent, group int
	// started tells it from a later one with its id. Only a system with /proc has it.
	started string
	isCat   bool
}

// parseProcess reads a line of listProcesses. It returns no id for a process that has ended.
func parseProcess(line string) process {
	const pid, state, parent, group, started = 0, 1, 2, 3, 20
	fields := strings.Fields(processName.ReplaceAllString(line, ""))
	if len(fields) <= group || fields[state][0] == 'Z' {
		return process{}
	}
	number := func(at int) int {
		n, _ := strconv.Atoi(fields[at]) // a line that is no process has none
		return n
	}
	p := process{pid: number(pid), parent: number(parent), group: number(group), isCat: strings.Contains(line, " (cat) ")}
	if len(fields) > started {
		p.started = fields[started]
	}
	return p
}

// isAmong reports whether the process still runs. Where nothing tells when it started, its parent has to be the same.
func (p process) isAmong(running map[int]process) bool {
	found, there := running[p.pid]
	return there && found.started == p.started && (p.started != "" || found.parent == p.parent)
}

// runAndList runs a script as each user, and returns the live processes that they see afterwards.
func runAndList(ctx context.Context, s *shell, users []Become, script string) (map[int]process, error) {
	var listing strings.Builder
	var commands []Command
	for _, as := range users {
		commands = append(commands, Command{Script: script + "; " + listProcesses + "; true", As: as, Stdout: &listing, Contained: true, ReadOnly: true, Success: []int{0, 1}})
	}
	statuses, err := s.run(ctx, commands, func() error { return nil })
	if slices.Contains(statuses, askedStatus) { // each further call would count as a failed attempt
		err = wrongPassword{}
	}
	return parseProcesses(listing.String()), err
}

func parseProcesses(listing string) map[int]process {
	running := map[int]process{}
	for line := range strings.Lines(listing) {
		if p := parseProcess(line); p.pid != 0 {
			running[p.pid] = p
		}
	}
	return running
}

// commandProcesses returns the running command's processes: those found before, its group, and all below them or the shell.
// What an earlier command detached is none of these. A shell or group of 0 is none.
func commandProcesses(running map[int]process, before map[int]bool, shell, group int) map[int]bool {
	found := map[int]bool{}
	for count := -1; count != len(found); {
		count = len(found)
		for pid, p := range running {
			if before[pid] || shell != 0 && p.parent == shell || found[p.parent] || group != 0 && p.group == group && pid != shell {
				found[pid] = true
			}
		}
	}
	return found
}

// listShells prints the ids of the processes whose command lines have $1 in them.
const listShells = `if [ -r /proc/self/stat ]; then grep -lsF -e "$1" /proc/[0-9]*/cmdline | cut -d / -f 3; ` +
	`else ps -A -ww -o pid= -o args= | awk -v name="$1" 'index($0, name) && !/awk/ { print $1 }'; fi`

// commandOf returns the process of a command that the shells of that name are running, or 0.
func (s *shell) commandOf(ctx context.Context, name string) int {
	var listed, all strings.Builder
	// What cannot be listed is not named.
	_, _ = s.eval(ctx, "(set -- "+quoteOnOneLine(name)+"; "+listShells+")", Command{Stdout: &listed})
	_, _ = s.eval(ctx, listProcesses, Command{Stdout: &all})
	running, shells := parseProcesses(all.String()), map[int]bool{}
	for _, word := range strings.Fields(listed.String()) {
		pid, _ := strconv.Atoi(word)
		shells[pid] = true // their subshells too
	}
	for _, pid := range slices.Sorted(maps.Keys(running)) {
		p := running[pid]
		isRelay := p.isCat && p.group != pid
		if shells[p.parent] && !shells[pid] && !isRelay && p.parent != 0 {
			return pid
		}
	}
	return 0
}
