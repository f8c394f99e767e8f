package connection

import (
	"cmp"
	"fmt"
	"strings"
)

// commandLine returns the line that runs commands until one fails, and looks at the login's state after changes.
func (s *shell) commandLine(commands []Command) (string, error) {
	sliced := int64(0)
	for _, command := range commands {
		if command.takesSlice() {
			sliced += command.Stdin.Size() + 1
		}
	}
	// A failure among the first calls, as far as they only read, has changed nothing.
	var reads, calls []string
	for len(commands) > 0 {
		call, count := s.underOneSudo(commands)
		if count < 2 {
			var err error
			if call, err = s.marked(commands[0]); err != nil {
				return "", err
			}
			count = 1
		}
		first := commands[0]
		commands = commands[count:]
		if first.ReadOnly && calls == nil {
			reads = append(reads, call)
			continue
		}
		calls = append(calls, call)
		if !first.ReadOnly && (!first.Contained || len(commands) == 0 || commands[0].ReadOnly) {
			calls = append(calls, "nopy_watch")
		}
	}
	if calls != nil {
		reads = append(reads, "{ "+strings.Join(calls, " && ")+" || nopy_watch; }")
	}
	line := strings.Join(reads, " && ")
	if sliced > 0 {
		line = fmt.Sprintf("nopy_unread=%d; %s; nopy_skip_unread", sliced, line)
	}
	return line + "; nopy_mark done", nil
}

func (s *shell) marked(command Command) (string, error) {
	call, err := command.call(s.terminal)
	return fmt.Sprintf("{ %s; nopy_end $? '%s'; }", call, spaced(command.successes())), err
}

// underOneSudo joins the leading read-only commands under one sudo, and returns their count. sudo takes far longer
// than such a command, above all with a password. A command that changes something keeps its own line in sudo's log.
func (s *shell) underOneSudo(commands []Command) (call string, count int) {
	as, checksSudo := commands[0].As, commands[0].checksSudo
	if !as.Sudo || as.SudoLogin || as.SuUser != "" {
		return "", 0
	}
	script := markFunctions + defineNewline + "; nopy_terminal= nopy_token=" + s.token + "\n"
	const ending = "exit 96\nexit 97\n" // see nopy_relayed
	var functions, needed string
	for _, command := range commands {
		simple := cmp.Or(command.Shell, "sh") == "sh" && len(command.Env) == 0 && !command.streamsInput()
		if !command.ReadOnly || !command.Contained || command.As != as || !simple {
			break
		}
		command.As, command.checksSudo = Become{}, false
		next, err := s.marked(command)
		if command.Stdin != nil && command.Stdin.Size() > 0 {
			functions = WithoutComments(shellFunctions) // for nopy_print
		}
		if err != nil || len(functions)+len(script)+len(next+" && "+ending) > inlineLimit {
			break
		}
		script += next + " && "
		needed = functions
		count++
	}
	call, _ = Command{Script: "exec sh", As: as, Stdin: strings.NewReader(needed + script + ending), Contained: true, checksSudo: checksSudo}.call(false) // the script is sound
	return "{ " + call + "; nopy_relayed $?; }", count
}
