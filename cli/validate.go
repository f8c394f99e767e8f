package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"nopy/cli/report"
	"nopy/model/host"
	"nopy/project/catalog"
	"nopy/resolve"
)

type validateCommand struct{}

func (validateCommand) Help() string {
	return "It loads every config file and cube, resolves each cube and target with its defaults, compiles each deploy script, and reports all problems at once. " +
		"A required value that is unset is no problem."
}

func (validateCommand) run(a *app) error {
	project, configErr := a.configure()
	problems := []error{configErr, a.findCubes(&project)}
	conf, warned := project.Config, map[string]bool{}
	project.Warn = func(message string) {
		if !warned[message] {
			warned[message] = true
			a.console.Warn(message)
		}
	}
	sources, _ := catalog.Sources(conf, a.place.Dir, a.cache()) // findCubes has reported its error
	problems = append(problems, catalog.Scriptless(sources), a.compileScripts(project))
	a.warnOfUnknownKeys(project)
	a.warnOfCommandNames(project)

	// A host with values of its own can have a graph of its own.
	hosts := []host.Host{{}}
	for _, spec := range conf.AllHosts() {
		parsed, err := a.parseHosts([]string{spec})
		if err != nil {
			problems = append(problems, fmt.Errorf("in the config: %v", err)) //nolint:errorlint // it is no fault of the command line
		} else if env, _ := conf.EnvOfHost(parsed[0]); len(env) > 0 {
			hosts = append(hosts, parsed[0])
		}
	}
	_, err := project.Plan(a.ctx, resolve.Request{Cubes: project.Catalog.IDs(), Hosts: hosts, Purpose: resolve.Validate, Sampler: true})
	problems = append(problems, err)
	for _, name := range conf.TargetNames() {
		problems = append(problems, validateTarget(a, project, name, hosts))
	}
	if err = errors.Join(problems...); err != nil {
		return withoutRepeats(err)
	}
	a.out.Linef("No problems in %s, %s and %s.",
		report.Count(len(conf.Files), "config file"), report.Count(len(project.Catalog), "cube"), report.Count(len(conf.Targets), "target"))
	return nil
}

// validateTarget plans a target alone and for one host at a time, since that decides which steps an output is read from.
func validateTarget(a *app, project resolve.Project, name string, hosts []host.Host) error {
	request := resolve.Request{Cubes: []string{name}, Purpose: resolve.Validate}
	if !project.NeedsHosts(request) {
		_, err := project.Plan(a.ctx, request)
		return err
	}
	var problems []error
	for _, target := range hosts {
		request.Hosts = []host.Host{target}
		_, err := project.Plan(a.ctx, request)
		problems = append(problems, err)
	}
	return errors.Join(problems...)
}

func withoutRepeats(err error) error {
	seen := map[string]bool{}
	return errors.Join(slices.DeleteFunc(report.Problems(err), func(problem error) bool {
		repeated := seen[problem.Error()]
		seen[problem.Error()] = true
		return repeated
	})...)
}

func (a *app) compileScripts(project resolve.Project) error {
	var scripts []string
	for _, cube := range slices.Concat(project.Catalog.Sorted(), project.Catalog.ForRemoval().Sorted()) {
		if _, err := os.Stat(cube.ScriptPath()); err == nil && filepath.IsAbs(cube.ScriptPath()) {
			scripts = append(scripts, cube.ScriptPath())
		}
	}
	machine := a.machine(project)
	installation, err := machine.Find(a.ctx)
	if err != nil {
		return err
	}
	if installation == nil {
		a.console.Warn("the deploy scripts were not compiled, because pyinfra is not set up\nrun `nopy doctor --install`")
		return nil
	}
	return machine.Compile(a.ctx, installation, scripts)
}

func (a *app) warnOfUnknownKeys(project resolve.Project) {
	var manifests []string
	for _, cube := range project.Catalog.Sorted() {
		if cube.Task == nil {
			manifests = append(manifests, cube.ManifestPath())
		}
	}
	for i, scanned := range project.Engine.Scan(manifests) {
		for _, key := range scanned.Unknown {
			a.console.Warn(fmt.Sprintf("%s: unknown manifest key %q\nnopy does not read it; remove it, or make it a comment", manifests[i], key))
		}
	}
}

func (a *app) warnOfCommandNames(project resolve.Project) {
	for _, command := range a.commands {
		for _, name := range append([]string{command.Name}, command.Aliases...) {
			if project.CheckNames([]string{name}) == nil {
				a.console.Warn(fmt.Sprintf("%s is also one of nopy's commands\nrun yours as `nopy install %[1]s`, or rename it", name))
			}
		}
	}
}
