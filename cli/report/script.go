package report

import (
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
	//go:embed script_json.sh
	jsonFunction string
)

// longestArgument is what Linux lets one argument of a program hold.
const longestArgument = 128<<10 - 1

// ScriptOptions say how a printed script behaves.
type ScriptOptions struct {
	pyinfra.Settings
	ContinueOnError bool
	// Images holds the container image that each host of a resumed run has reached.
	Images map[string]string
	// PyinfraDir is added to PATH, for a machine that has only nopy's own pyinfra.
	PyinfraDir string
}

// Script writes a POSIX shell script that deploys the plan with plain pyinfra
// commands. It writes nothing if the script could not give the same values.
func (p Printer) Script(resolved *plan.Plan, options ScriptOptions) error {
	s := &script{Printer: p, ScriptOptions: options, secrets: newScriptSecrets(resolved, p.Masker), numbers: map[string]int{}}
	for i, step := range resolved.Steps {
		if s.numbers[step.ID] = i + 1; step.Host.BuildsImage() && (i == 0 || resolved.Steps[i-1].Host != step.Host) {
			fmt.Fprintf(&s.body, "image=%s\n", quote(options.Images[step.Host.Spec]))
		}
		s.step(step)
	}
	if err := errors.Join(s.problems...); err != nil {
		return err
	}
	p.Linef("#!/bin/sh\n# Printed by nopy. The braces make the shell read it all before it runs any of it.\n{")
	for _, needed := range s.secrets.needed {
		p.Linef(`: "${%s:?is needed and not set}" # %s`, needed.name, display.Line(needed.purpose))
	}
	if options.PyinfraDir != "" {
		p.Linef(`PATH=$PATH:%s`, quote(options.PyinfraDir))
	}
	if slices.ContainsFunc(resolved.Hosts, func(h host.Host) bool { return !h.OwnsAuth() }) {
		p.Linef("[ -d ~/.ssh ] || mkdir -m 700 ~/.ssh # pyinfra needs it for known_hosts")
	}
	functions := stepFunction
	if len(s.secrets.needed) > 0 {
		functions += "\n" + jsonFunction
	}
	p.Linef("%s\nstatus=0 image=\n%s\nexit \"$status\"\n}", strings.ReplaceAll(functions, "# shellcheck shell=sh\n", ""), s.body.String())
	return nil
}

type script struct {
	Printer
	ScriptOptions
	secrets  *scriptSecrets
	numbers  map[string]int
	body     strings.Builder
	problems []error
}

func (s *script) step(step *plan.Step) {
	var needs []string
	for _, id := range step.Needs {
		if s.numbers[id] > 0 {
			needs = append(needs, fmt.Sprintf(`[ "$done_%d" ]`, s.numbers[id]))
		}
	}
	number, command := s.numbers[step.ID], s.command(step)
	fmt.Fprintf(&s.body, "\n# %d. %s\n", number, stepName(step))
	for _, variable := range step.Variables {
		if variable.Secret {
			fmt.Fprintf(&s.body, "#    %s\n", display.Line(s.assignment(variable)))
		}
	}
	switch tracked := fmt.Sprintf("%s && done_%d=1 || status=1", command, number); {
	case !s.ContinueOnError:
		fmt.Fprintf(&s.body, "%s || exit 1\n", command)
	case needs == nil:
		fmt.Fprintf(&s.body, "done_%d=\n%s\n", number, tracked)
	default:
		fmt.Fprintf(&s.body, "done_%d=\nif %s; then\n%s\nelse echo 'skipped step %d' >&2; fi\n", number, strings.Join(needs, " && "), tracked, number)
	}
}

func (s *script) command(step *plan.Step) string {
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
		spelling.Options = []string{`${image:+--data "` + pyinfra.ImageKey + `=\"$image\""}`}
	}
	return "pyinfra " + strings.Join(pyinfra.Arguments(step, s.Settings, spelling), " ")
}

func (s *script) data(step *plan.Step, variable plan.Variable) (string, error) {
	literal := variable.Key + "=" + inertJSON(string(variable.Value))
	switch {
	case len(literal) > longestArgument:
		return "", fmt.Errorf("its value is longer than the %d KiB that an argument can hold", (longestArgument+1)>>10)
	case variable.Secret && !variable.Value.IsBlank():
		return s.secrets.word(step, variable)
	default:
		return quote(literal), nil
	}
}
