package cli

import (
	"os"

	"nopy/cli/report"
	"nopy/deploy"
	"nopy/resolve"
)

type execCommand struct {
	Words []string `arg:"" sep:"none" name:"command" help:"After --: a shell line as one word, or a program and its arguments."`

	Host   []string `required:"" placeholder:"HOST" sep:"none" help:"Hosts, groups and patterns, as for install."`
	Sudo   bool     `help:"Run the command through sudo."`
	Attach bool     `short:"i" help:"Join the command to nopy's own input and output, unmasked, and exit with its status. It takes one host."`
	JSON   bool     `short:"j" help:"Print each host's status and output as one JSON document."`
	ExecutionFlags
	ConfirmFlags
	LoginFlags
}

func (execCommand) Help() string {
	return `Examples:

    nopy exec --host web -- uptime
    nopy exec --host web --sudo --parallel 8 -- 'journalctl -u shop | tail -n 3'
    nopy exec -i --host db -- psql shop
    nopy exec -i --host db -- pg_dump -Fc shop > shop.dump`
}

func (c *execCommand) run(a *app) error {
	if err := c.checkStreams(); err != nil {
		return err
	}
	if c.Attach {
		a.askOnControllingTerminal()
	}
	project, err := a.configure()
	if err == nil {
		err = c.override(project.Config)
	}
	if err != nil {
		return err
	}
	_ = a.findCubes(&project) // they only tell what to mask, and a broken one must not stand in the way of a repair
	hosts, err := a.hostsNamed(project.Config, c.Host)
	if err != nil {
		return err
	}
	prompts := &interview{app: a}
	settings := pyinfraSettings(project.Config)
	if settings.Auth, err = c.auth(prompts, resolve.Request{}, false); err != nil {
		return err
	}
	executors := a.executors(project, c.JSON)
	defer executors.close()
	executors.pool.OneCommand = true
	command := deploy.New(project, a.history(), a.stateDir())
	command.Shell = executors.shell(settings.Auth)
	if err := command.PlanCommand(resolve.Command{Words: c.Words, Sudo: c.Sudo, Attach: c.Attach}, hosts, settings.Auth); err != nil {
		return err
	}
	a.console.Scope(project.Config.Profile, command.Whole)
	if err := c.confirm(prompts, project.Config, command.Whole, settings.Auth, "Run it"); err != nil {
		return err
	}
	executor, err := executors.open(command, settings, false)
	if err != nil {
		return err
	}
	project.Config.ContinueOnError = true
	output := &report.ExecOutput{Console: a.console, Stdout: a.resultStream(), Named: len(hosts) > 1, Raw: !isTerminal(os.Stdout), Kept: c.JSON}
	ended, err := command.Run(a.ctx, deploy.RunOptions{Executor: executor, Listener: output.Show})
	if c.JSON {
		output.WriteJSON(a.out, ended)
	}
	if err != nil {
		return err
	}
	var maskingErr error
	if len(hosts) == 1 && !c.JSON {
		maskingErr = checkMaskedOutput(ended.Results[0])
	}
	return a.exitError(ended, maskingErr)
}

func (c *execCommand) checkStreams() error {
	switch {
	case c.Attach && c.JSON:
		return usageErrorf("-i gives standard output to the command, so it has no room for --json")
	case !c.Attach && isUnreadFile(os.Stdin):
		return usageErrorf("standard input is a file, and the command would get none of it\npass -i to send it, or add </dev/null if it is not meant for the command")
	}
	return nil
}
