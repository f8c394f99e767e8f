package cli

import (
	"errors"
	"fmt"
	"slices"

	"nopy/deploy"
	"nopy/model/host"
	"nopy/project/config"
	"nopy/resolve"
)

type statusCommand struct {
	Host     []string `placeholder:"HOST" sep:"none" help:"Hosts, groups and patterns, as for install. Default: all that the config lists."`
	Verbose  bool     `short:"v" help:"Add the earlier runs, and when each cube was last deployed."`
	ExitCode bool     `help:"Exit ${exitDrift} if a host's last run did not succeed, or a turn is open or a restart owed."`
	JSON     bool     `short:"j" help:"Print the records as one JSON document."`
	ExecutionFlags
	LoginFlags
}

func (statusCommand) Help() string {
	return `It reads the record that each deploy leaves on its hosts, so it works in a fresh clone. It changes nothing.

Examples:

    nopy status
    nopy status --host web -v
    nopy status --exit-code`
}

func (c *statusCommand) run(a *app) error {
	project, err := a.configure()
	if err == nil {
		err = c.override(project.Config)
	}
	if err != nil {
		return err
	}
	_ = a.findCubes(&project) // they only tell what to mask
	if project.CheckNames([]string{"status"}) == nil {
		a.console.Warn("this is nopy's own command status\nrun yours as `nopy install status`, or rename it")
	}
	hosts, err := c.hosts(a, project.Config)
	if err != nil {
		return err
	}
	auth, err := c.auth(&interview{app: a}, resolve.Request{}, false)
	if err != nil {
		return err
	}
	executors := a.executors(project, c.JSON)
	defer executors.close()
	executors.pool.OneCommand = true
	reading := deploy.New(project, a.history(), a.stateDir())
	reading.Shell = executors.shell(auth)
	statuses, err := reading.Status(a.ctx, hosts, auth, c.Parallel != nil)
	if err != nil {
		return err
	}
	if c.JSON {
		a.out.StatusJSON(statuses)
	} else {
		a.out.Status(statuses, project.Config.Lock, c.Verbose)
	}
	_ = a.stdout.Flush() // the result comes first; the writer keeps its error for the end
	return c.exitError(a, statuses)
}

func (c *statusCommand) hosts(a *app, conf *config.Config) ([]host.Host, error) {
	if c.Host != nil {
		return a.hostsNamed(conf, c.Host)
	}
	if err := conf.ReadHosts(); err != nil {
		return nil, err
	}
	selector := &config.Selector{Config: conf}
	listed := slices.DeleteFunc(conf.AllHosts(), func(spec string) bool {
		parsed, err := host.Parse(host.AnchorFunction(spec, a.place.Dir))
		return selector.CheckProfile([]string{spec}) != nil || err == nil && !parsed.HasShell() && !parsed.IsMany()
	})
	if len(listed) == 0 {
		return nil, errors.New("the config lists no host that keeps a record\nname one with --host")
	}
	return a.parseHosts(listed)
}

func (c *statusCommand) exitError(a *app, statuses []deploy.HostStatus) (result error) {
	if c.ExitCode && slices.ContainsFunc(statuses, deploy.HostStatus.NeedsAttention) {
		result = errDrift
	}
	for _, status := range statuses {
		if status.Damage != nil {
			a.console.Warn(fmt.Sprintf("%s: %v", status.Host.Spec, status.Damage))
		}
		if status.Err != nil {
			a.console.Error(fmt.Errorf("%s: %w", status.Host.Spec, status.Err))
			result = errReported
		}
	}
	return result
}
