// Package cli is nopy's command line, one file for each command. It alone reads
// the arguments, the environment, the working directory and the standard
// streams, and hands the other packages what they need of them.
package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/alecthomas/kong"

	"nopy/js"
)

//go:generate go run ../scripts/generate ../docs

// grammar declares the commands. Each has a run method, and may have a Help method with examples.
type grammar struct {
	Directory string      `short:"C" placeholder:"DIR" help:"Work as if started in DIR."`
	Profile   string      `placeholder:"NAME" env:"NOPY_PROFILE" help:"Merge .nopyrc.NAME.json after each .nopyrc.json."`
	Debug     bool        `help:"Say what nopy is doing, with secrets masked."`
	Version   versionFlag `short:"V" help:"Print the version and the commit."`

	Install      installCommand      `cmd:"" default:"withargs" aliases:"i" help:"Run tasks, and deploy cubes to hosts (the default command)."`
	Uninstall    uninstallCommand    `cmd:"" help:"Remove cubes from hosts."`
	Exec         execCommand         `cmd:"" help:"Run one command on each host."`
	Graph        graphCommand        `cmd:"" help:"Print the resolved graph of cubes."`
	List         listCommand         `cmd:"" help:"List the cubes, tasks and targets."`
	Show         showCommand         `cmd:"" help:"Describe one cube."`
	Explain      explainCommand      `cmd:"" help:"Show where each of a cube's values comes from."`
	Validate     validateCommand     `cmd:"" help:"Check the configuration and every cube."`
	Status       statusCommand       `cmd:"" help:"Show what was last deployed to each host, and what is open or owed."`
	Log          logCommand          `cmd:"" help:"List the runs in this folder, or show one with its output."`
	History      historyCommand      `cmd:"" aliases:"h" help:"List the sessions that can be replayed."`
	ClearHistory clearHistoryCommand `cmd:"" help:"Delete the recorded runs, and the values in the cache."`
	Init         initCommand         `cmd:"" help:"Start a project in this folder."`
	CreateCube   createCubeCommand   `cmd:"" help:"Write a new cube."`
	Doctor       doctorCommand       `cmd:"" help:"Say which pyinfra, config files and cube sources are in use."`
	Completion   completionCommand   `cmd:"" help:"Print the completion script for a shell."`
}

const description = `Run a project's tasks, and deploy its cubes, which are pyinfra scripts with typed variables and dependencies, to servers.

Examples:

    nopy build
    nopy install apt:install PACKAGES=htop --host web-01
    nopy graph caddy:spa
    nopy --resume`

// helpShown ends the parse after --help or --version has been answered.
type helpShown struct{}

func newParser(commands *grammar, options ...kong.Option) *kong.Kong {
	return kong.Must(commands, append(options, kong.Name("nopy"), kong.Description(description), kong.Vars{"exitDrift": strconv.Itoa(exitDrift)},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}), kong.Exit(func(int) { panic(helpShown{}) }))...)
}

// Run carries out a command line and returns the exit status.
func Run(ctx context.Context, arguments []string) int {
	if slices.ContainsFunc(arguments, givesValue) {
		js.PrepareSchemas() // the cache may have no answer for that value
	}
	a := newApp(ctx)
	defer a.cancel(nil)
	err := a.dispatch(arguments)
	if cause := context.Cause(a.ctx); cause != nil && !errors.Is(err, errReported) {
		err = cause
	}
	if err != nil && !errors.Is(err, errReported) {
		a.console.Error(err)
		if a.wantsJSON {
			a.out.ErrorJSON(err)
		}
	}
	if unwritten := a.stdout.Flush(); unwritten != nil {
		a.console.Error(fmt.Errorf("cannot write the result to standard output: %w", unwritten))
		err = unwritten
	}
	return exitStatus(errors.Join(context.Cause(a.ctx), err))
}

func givesValue(word string) bool {
	return strings.Contains(word, "=") && !strings.HasPrefix(word, "-")
}

func (a *app) dispatch(arguments []string) (err error) {
	defer func() {
		if stopped := recover(); stopped != nil && stopped != (helpShown{}) {
			panic(stopped)
		}
	}()
	var commands grammar
	parser := newParser(&commands, kong.Writers(a.stdout, a.console.Out))
	if len(arguments) > 0 && arguments[0] == completeWord {
		a.complete(parser.Model, arguments[1:])
		return nil
	}
	line := readLine(parser.Model, arguments)
	a.wantsJSON = line.asksForJSON()
	if i := slices.IndexFunc(arguments, func(word string) bool { return !utf8.ValidString(word) }); i >= 0 {
		return usageErrorf("argument %d is not UTF-8 text", i+1)
	}
	if line.emptyFlag != nil {
		return usageErrorf("--%s is given an empty value", line.emptyFlag.Name)
	}
	parsed, err := parser.Parse(line.inOrder())
	if err != nil && strings.HasPrefix(err.Error(), "unknown flag") {
		return usageErrorf("%s\na task's own arguments go after --", withoutValues(err.Error(), arguments))
	}
	if err != nil {
		return usageErrorf("%s", withoutValues(err.Error(), arguments))
	}
	a.console.Debugging = commands.Debug
	a.afterDashes = line.afterDashes
	a.commands = parser.Model.Children
	if err := a.enter(commands.Directory); err != nil {
		return err
	}
	a.place.Profile = commands.Profile
	if strings.ContainsAny(commands.Profile, "/\x00") {
		return usageErrorf("--profile takes a name, not a path")
	}
	return parsed.Selected().Target.Addr().Interface().(command).run(a)
}

type command interface{ run(a *app) error }

// withoutValues keeps a misplaced KEY=value, which may hold a secret, out of a message.
func withoutValues(message string, arguments []string) string {
	for _, word := range arguments {
		if key, value, _ := strings.Cut(word, "="); value != "" {
			message = strings.ReplaceAll(message, word, key+"=…")
		}
	}
	return message
}
