package report

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"nopy/internal/display"
	"nopy/model/host"
	"nopy/model/plan"
	"nopy/model/secret"
	"nopy/run/pyinfra"
)

var (
	//go:embed script_step.sh
	stepFunction string
	//go:embed script_private.sh
	privateFunction string
	//go:embed script_json.sh
	jsonFunction string
)

// ScriptOptions say how a printed script behaves.
type ScriptOptions struct {
	pyinfra.Settings
	ContinueOnError bool
	// SecretVariables are the environment variables that secret sources read, which no step may inherit.
	SecretVariables []string
	// Environment holds the NAME=value entries that every step gets.
	Environment []string
	// Images holds the container image that each host of a resumed run has reached.
	Images map[string]string
	// PyinfraDir holds nopy's own pyinfra. It comes last on PATH, or first if the one there would not do.
	PyinfraDir  string
	PinnedFirst bool
	// TaskScript returns the deploy script that runs a shell task on a host.
	TaskScript func() (string, error)
}

// Script writes a POSIX shell script that deploys the plan with plain pyinfra
// commands. It writes nothing if the script could not give the same values.
func (p Printer) Script(resolved *plan.Plan, options ScriptOptions) error {
	s := &script{
		Printer: p, ScriptOptions: options, secrets: newScriptSecrets(resolved, p.Masker), needs: resolved.Needs(),
		flags: map[string]string{}, turns: map[*plan.Turn]int{}, stages: map[*plan.Stage]int{}, images: map[host.Host]string{},
	}
	for _, join := range resolved.Joins {
		if join.OrderOnly {
			delete(s.needs, join.ID)
		}
	}
	for i, step := range resolved.Steps {
		s.step(i+1, step)
	}
	if err := errors.Join(s.problems...); err != nil {
		return err
	}
	p.Linef("#!/bin/sh\n# Printed by nopy. The braces make the shell read it all before it runs any of it.\n{")
	for _, needed := range s.secrets.needed {
		p.Linef(`: "${%s:?is needed and not set}" # %s`, needed.name, display.Line(needed.purpose))
	}
	if options.PinnedFirst {
		p.Linef(`PATH=%s:$PATH`, quote(options.PyinfraDir))
	} else if options.PyinfraDir != "" {
		p.Linef(`PATH=$PATH:%s`, quote(options.PyinfraDir))
	}
	p.Linef("export %s", CommandLine(options.Environment...))
	p.Linef(`NOPY_RUN=$(od -An -N8 -tx1 /dev/urandom | tr -d ' \n') && export NOPY_RUN`)
	if len(options.PythonPath) > 0 {
		p.Linef(`export PYTHONPATH=%s"${PYTHONPATH:+:$PYTHONPATH}"`, quote(strings.Join(options.PythonPath, ":")))
	}
	if slices.ContainsFunc(resolved.Hosts, func(h host.Host) bool { return !h.OwnsAuth() }) {
		p.Linef("[ -d ~/.ssh ] || mkdir -m 700 ~/.ssh # pyinfra needs it for known_hosts")
	}
	private := append([]string{secret.VariablePrefix + "[[:alnum:]_]*"}, secret.LoginVariables...)
	private = append(private, slices.DeleteFunc(slices.Clone(options.SecretVariables), func(name string) bool { return !plan.IsShellName(name) })...)
	functions := privateFunction
	if slices.ContainsFunc(resolved.Steps, NeedsPyinfra) {
		functions += "\n" + stepFunction
	}
	if slices.ContainsFunc(resolved.Steps, func(step *plan.Step) bool { return !NeedsPyinfra(step) }) {
		functions += "\n" + statusFunction()
	}
	if len(s.secrets.needed) > 0 {
		functions += "\n" + jsonFunction
	}
	p.Linef("%s\nprivate=%s result=0 image=\n%s\nexit \"$result\"\n}", strings.ReplaceAll(functions, "# shellcheck shell=sh\n", ""), quote(strings.Join(private, "|")), s.body.String())
	return nil
}

type script struct {
	Printer
	ScriptOptions
	secrets *scriptSecrets
	needs   map[string][]string
	// flags holds, by id, the shell variable that is set once a step or a join is done.
	flags map[string]string
	// turns and stages number those, and images holds the variable with each host's container image.
	turns    map[*plan.Turn]int
	stages   map[*plan.Stage]int
	images   map[host.Host]string
	body     strings.Builder
	problems []error
}

func (s *script) linef(format string, args ...any) { fmt.Fprintf(&s.body, format+"\n", args...) }

func (s *script) step(number int, step *plan.Step) {
	for feature, uses := range map[string]bool{"outputs": step.UsesOutputs(), "ifChanged": step.IfChanged != nil, "onFailure": step.OnFailure != nil} {
		if uses {
			s.problems = append(s.problems, fmt.Errorf("%s needs %s, which a script cannot give it\ndeploy it with nopy itself, without --print-only", stepName(step), feature))
			return
		}
	}
	s.linef("\n# %d. %s", number, stepName(step))
	for _, variable := range step.Variables {
		if variable.Secret {
			s.linef("#    %s", display.Line(s.assignment(variable)))
		}
	}
	command := s.command(step)
	if step.Host.BuildsImage() {
		if s.images[step.Host] == "" {
			s.images[step.Host] = fmt.Sprint("image_", number)
			s.linef("%s=%s", s.images[step.Host], quote(s.Images[step.Host.Spec]))
		}
		s.linef("image=$%s", s.images[step.Host])
		command += " && " + s.images[step.Host] + "=$image"
	}
	if !s.ContinueOnError {
		s.linef("%s || exit 1", command)
		return
	}
	conditions, onFailure := s.conditions(step.Needs), "result=1"
	for turn := range step.Turns() {
		s.stages[turn.Stage] = cmp.Or(s.stages[turn.Stage], len(s.stages)+1)
		if s.turns[turn] == 0 { // a failure ends its stage, but not its own turn
			s.turns[turn] = len(s.turns) + 1
			s.linef("late_%d=${failed_%d-}", s.turns[turn], s.stages[turn.Stage])
		}
		conditions = append(conditions, fmt.Sprintf(`[ ! "$late_%d" ]`, s.turns[turn]))
		onFailure = fmt.Sprintf("%s failed_%d=1", onFailure, s.stages[turn.Stage])
	}
	s.flags[step.ID] = fmt.Sprint("done_", number)
	if tracked := fmt.Sprintf("%s && done_%d=1 || %s", command, number, onFailure); conditions == nil {
		s.linef("done_%d=\n%s", number, tracked)
	} else {
		s.linef("done_%d=\nif %s; then\n%s\nelse echo 'skipped step %[1]d' >&2; fi", number, strings.Join(conditions, " && "), tracked)
	}
}

// conditions returns the tests that tell whether some steps and joins are done. A join gets its variable when first needed.
func (s *script) conditions(ids []string) (tests []string) {
	for _, id := range ids {
		if _, known := s.flags[id]; !known {
			if inner := s.conditions(s.needs[id]); inner != nil {
				s.flags[id] = fmt.Sprint("all_", len(s.flags))
				s.linef("%s=\n%s && %[1]s=1", s.flags[id], strings.Join(inner, " && "))
			} else {
				s.flags[id] = ""
			}
		}
		if s.flags[id] != "" {
			tests = append(tests, `[ "$`+s.flags[id]+`" ]`)
		}
	}
	return tests
}

func (s *script) command(planned *plan.Step) string {
	command, err := s.spell(planned)
	if err != nil {
		s.problems = append(s.problems, fmt.Errorf("%s: %w\ndeploy it with nopy itself, without --print-only", stepName(planned), err))
	}
	return command
}

func (s *script) spell(step *plan.Step) (command string, err error) {
	switch cube := step.Cube; {
	case !NeedsPyinfra(step):
		return s.localTask(step)
	case cube.Task != nil && cube.Task.Deploy != "" && cube.Task.Unless != "" && !step.Forced:
		return "", errors.New("a script cannot run unless before a deploy script")
	case !cube.UsesPyinfra():
		script, err := s.TaskScript()
		if err != nil {
			return "", err
		}
		step = pyinfra.AsDeploy(step, script)
	}
	if step, err = pyinfra.ForPlainPyinfra(step, s.Settings); err != nil {
		return "", err
	}
	spelling := pyinfra.Spelling{Word: quote, Data: func(variable plan.Variable) string {
		word, err := s.data(step, variable)
		if err != nil {
			s.problems = append(s.problems, fmt.Errorf("cube %s: a script cannot pass %s: %w\ndeploy it with nopy itself, without --print-only", step.Cube.ID, variable.Key, err))
		}
		return word
	}}
	if s.Auth.UsePassword && !step.Host.OwnsAuth() {
		spelling.Password = `"$` + s.secrets.need(secret.SSHPasswordVariable, "the SSH password") + `"`
	}
	if step.Host.BuildsImage() {
		spelling.Options = []string{`${image:+"--data=` + pyinfra.ImageKey + `=\"$image\""}`}
	}
	return "pyinfra " + strings.Join(pyinfra.Arguments(step, s.Settings, spelling), " "), nil
}

func (s *script) data(step *plan.Step, variable plan.Variable) (string, error) {
	literal := variable.Key + "=" + escapeJSON(string(variable.Value))
	switch {
	case len(literal) > plan.LongestArgument:
		return "", fmt.Errorf("its value is longer than the %d KiB that an argument can hold", (plan.LongestArgument+1)>>10)
	case variable.Secret && !variable.Value.IsBlank():
		return s.secrets.word(step, variable)
	default:
		return quote(literal), nil
	}
}
