package cli

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nopy/cli/report"
	"nopy/internal/suggest"
	"nopy/model/host"
	"nopy/project/catalog"
	"nopy/project/config"
	"nopy/resolve"
)

type validateCommand struct{}

func (validateCommand) Help() string {
	return "It loads every config file and cube, reads each hostsFrom, resolves each cube and target with its defaults, compiles each deploy script, and reports all problems at once. " +
		"A required value that is unset is no problem. With no profile chosen, it checks the project under each profile too."
}

func (validateCommand) run(a *app) error {
	v := &validation{app: a, warned: map[string]bool{}, files: map[string]bool{}, cubes: map[string]bool{}, targets: map[string]bool{}}
	profiles := a.profilesToValidate()
	found := make([]error, len(profiles))
	for i, profile := range profiles {
		a.place.Profile = profile
		found[i] = v.check()
	}
	if err := byProfile(profiles, found); err != nil {
		return err
	}
	scope := ""
	if named := slices.DeleteFunc(profiles, func(profile string) bool { return profile == "" }); len(named) > 0 {
		scope = fmt.Sprintf(", with %s: %s", report.Count(len(named), "profile"), strings.Join(named, ", "))
	}
	a.out.Linef("No problems in %s, %s and %s%s.",
		report.Count(len(v.files), "config file"), report.Count(len(v.cubes), "cube"), report.Count(len(v.targets), "target"), scope)
	return nil
}

// profilesToValidate returns the chosen profile, or else all. "" stands for none, and is left out where only profiles list hosts.
func (a *app) profilesToValidate() []string {
	if a.place.Profile != "" {
		return []string{a.place.Profile}
	}
	profiles := a.place.Profiles()
	conf, _ := config.Load(a.place) // each check reports the error
	if len(profiles) > 0 && !conf.ListsHosts() {
		return profiles
	}
	return append([]string{""}, profiles...)
}

// byProfile reports each problem once, and names the profiles of one that arises only under some.
func byProfile(profiles []string, found []error) error {
	var problems []error
	arisesUnder := map[string][]string{}
	for i, err := range found {
		if err == nil {
			continue
		}
		for _, problem := range report.Problems(err) {
			under := arisesUnder[problem.Error()]
			if under == nil {
				problems = append(problems, problem)
			}
			if !slices.Contains(under, profiles[i]) {
				arisesUnder[problem.Error()] = append(under, profiles[i])
			}
		}
	}
	for i, problem := range problems {
		if under := arisesUnder[problem.Error()]; len(under) < len(profiles) && under[0] != "" {
			problems[i] = fmt.Errorf("with --profile %s: %w", strings.Join(under, " or "), problem)
		}
	}
	return errors.Join(problems...)
}

// validation is what the checks under the profiles have seen so far.
type validation struct {
	*app
	warned, files, cubes, targets map[string]bool
}

func (v *validation) warn(message string) {
	if !v.warned[message] {
		v.warned[message] = true
		v.console.Warn(message)
	}
}

// check returns the project's problems under the profile in force.
func (v *validation) check() error {
	project, configErr := v.configure()
	problems := []error{configErr, v.findCubes(&project)}
	project.Warn = v.warn
	project.Engine.MakeCacheReadOnly() // no run asks this series of questions again
	conf := project.Config
	addAll(v.files, conf.Files)
	addAll(v.cubes, project.Catalog.IDs())
	addAll(v.targets, conf.TargetNames())
	sources, _ := catalog.Sources(conf, v.place.Dir, v.cache()) // findCubes has reported its error
	problems = append(problems, catalog.Scriptless(sources), v.compileScripts(project), project.Supply.CheckSharedFile(v.ctx))
	warnOfUnknownKeys(project)
	warnOfInheritedKeys(project)
	v.warnOfCommandNames(project)

	if err := conf.ReadHosts(); err != nil { // every plan would fail for the same reason
		return errors.Join(append(problems, err)...)
	}
	// A host with values of its own can have a graph of its own.
	hosts := []host.Host{{}}
	for _, spec := range conf.AllHosts() {
		parsed, err := v.parseHosts([]string{spec})
		if err != nil {
			problems = append(problems, fmt.Errorf("in the config: %v", err)) //nolint:errorlint // it is no fault of the command line
		} else if env, _ := conf.EnvOfHost(parsed[0]); len(env) > 0 {
			hosts = append(hosts, parsed[0])
		}
	}
	_, err := project.Plan(v.ctx, resolve.Request{Cubes: project.Catalog.IDs(), Hosts: hosts, Purpose: resolve.Validate, InspectOnly: true})
	problems = append(problems, err)
	for _, name := range conf.TargetNames() {
		problems = append(problems, validateTarget(v.app, project, name, hosts))
	}
	return errors.Join(problems...)
}

func addAll(set map[string]bool, names []string) {
	for _, name := range names {
		set[name] = true
	}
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
		project.Warn("the deploy scripts were not compiled, because pyinfra is not set up\nrun `nopy doctor --install`")
		return nil
	}
	return machine.Compile(a.ctx, installation, scripts)
}

func warnOfUnknownKeys(project resolve.Project) {
	var manifests []string
	for _, cube := range project.Catalog.Sorted() {
		if !cube.InTaskFile() {
			manifests = append(manifests, cube.ManifestPath())
		}
	}
	for i, scanned := range project.Engine.Scan(manifests) {
		for _, key := range scanned.Unknown {
			project.Warn(fmt.Sprintf("%s: unknown manifest key %q\nnopy does not read it; remove it, or make it a comment", manifests[i], key))
		}
	}
}

func warnOfInheritedKeys(project resolve.Project) {
	secrets := project.SecretKeys()
	for _, entry := range project.Config.Inherit {
		if !secrets[entry.Text] {
			hint := suggest.Hint(entry.Text, slices.Sorted(maps.Keys(secrets)), "take it off the list, as every other value is inherited anyway")
			project.Warn(fmt.Sprintf("%s: inherit lists %s, which is no secret\n%s", entry.Place, entry.Text, hint))
		}
	}
}

func (a *app) warnOfCommandNames(project resolve.Project) {
	here := a.taskFileHere(project)
	for _, command := range a.commands {
		for _, name := range append([]string{command.Name}, command.Aliases...) {
			if project.CheckNames([]string{here.Lookup(name)}) == nil {
				project.Warn(fmt.Sprintf("%s is also one of nopy's commands\nrun yours as `nopy install %[1]s`, or rename it", name))
			}
		}
	}
}
