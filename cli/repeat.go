package cli

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"nopy/cli/report"
	"nopy/model/plan"
	"nopy/model/secret"
	"nopy/model/vars"
)

// sayHowToRepeat prints the command that repeats an interactive run without its prompts.
func (d *installation) sayHowToRepeat() {
	if !d.interview.asked || d.request.Replay != nil || d.request.Removal || len(d.prepared.Whole.Steps) == 0 {
		return
	}
	values, secrets, expressible := d.typedValues()
	words := slices.Concat([]string{"nopy", "install"}, d.namesOf(d.project, d.request.Cubes), values)
	for _, target := range d.request.Hosts {
		words = append(words, "--host", target.Spec)
	}
	for _, pattern := range d.flags.Limit {
		words = append(words, "--limit", pattern)
	}
	words = append(words, d.request.Part.Flags()...)
	auth := d.settings.Auth
	for _, flag := range [][2]string{{"--profile", d.place.Profile}, {"--ssh-user", auth.User}, {"--ssh-port", strconv.Itoa(auth.Port)}, {"--ssh-key", auth.KeyFile}} {
		if flag[1] != "" && flag[1] != "0" {
			words = append(words, flag[:]...)
		}
	}
	if auth.UsePassword {
		words = append(words, "--ask-password")
	}
	switch {
	case expressible:
		words = append(words, "-D")
	case d.ended.Entry != "":
		words = []string{"nopy", "install", "-H", d.ended.Entry}
	default:
		d.console.Say("No single command repeats these answers; --save-session FILE would keep them.")
		return
	}
	words = append(words, d.flags.runFlagWords()...)
	if d.request.Arguments != nil && expressible {
		words = slices.Concat(words, []string{"--"}, d.request.Arguments)
	}
	_ = d.stdout.Flush() // the result comes first; the writer keeps its error for the end
	condition := ""
	if secrets != nil {
		condition = ", with " + strings.Join(secrets, " and ") + " set"
	}
	d.console.Exclusive(func() { d.console.Linef("To repeat this run%s:\n  %s", condition, report.CommandLine(words...)) })
}

// runFlagWords returns the flags that say how to run, as against what to run.
func (c *installCommand) runFlagWords() (words []string) {
	for flag, given := range map[string]bool{
		"--quiet": c.Quiet, "--yes": c.Yes, "--no-deps": c.NoDeps, "--force": c.Force, "--exit-code": c.ExitCode, "--wait=" + c.Wait: c.Wait != "", "--jobs=" + strconv.Itoa(*cmp.Or(c.Jobs, new(int))): c.Jobs != nil,
		"--dry-run": c.DryRun, "--print-only": c.PrintOnly, "--check": c.Check, "--json": c.JSON, "--no-save-history": c.NoSaveHistory,
		"--continue-on-error": c.ContinueOnError != nil && *c.ContinueOnError, "--no-continue-on-error": c.ContinueOnError != nil && !*c.ContinueOnError,
		"--timeout=" + c.Timeout: c.Timeout != "", "--parallel=" + strconv.Itoa(*cmp.Or(c.Parallel, new(int))): c.Parallel != nil,
	} {
		if given {
			words = append(words, flag)
		}
	}
	slices.Sort(words)
	return words
}

// typedValues spells each value that was typed, or drawn by chance, as CUBE.KEY=value, and names the
// variables for the typed secrets. That cannot tell two uses of a cube apart.
func (d *installation) typedValues() (words, secrets []string, expressible bool) {
	typed, untyped := map[string]vars.Value{}, map[string]bool{}
	expressible = true
	here := d.taskFileHere(d.project)
	for _, step := range d.prepared.Whole.Steps {
		for _, variable := range step.Variables {
			name := here.NameFor(step.Cube.ID) + "." + variable.Key
			origin := variable.Origin()
			if variable.DeclaredSecret {
				name = secret.Variable(variable.Key)
			}
			if origin != vars.FromPrompt && origin != vars.FromCLI && !d.isChanceDefault(step, variable) {
				untyped[name] = untyped[name] || origin != vars.FromParam
				continue
			}
			value := variable.Assignments[0].Value
			expressible = expressible && value != vars.Null && !variable.Is(vars.Final) && variable.Secret == variable.DeclaredSecret && (typed[name] == "" || typed[name] == value)
			if typed[name] == "" && variable.DeclaredSecret {
				secrets = append(secrets, name)
			} else if typed[name] == "" {
				words = append(words, name+"="+value.Plain())
			}
			typed[name] = value
		}
	}
	for name := range typed {
		expressible = expressible && !untyped[name]
	}
	return words, secrets, expressible
}

// isChanceDefault reports whether another run would draw another default for the variable.
func (d *installation) isChanceDefault(step *plan.Step, variable plan.Variable) bool {
	if len(variable.Assignments) == 0 || variable.Origin() != vars.FromDefault {
		return false
	}
	manifest, err := d.project.Engine.ManifestOf(step.Cube)
	if err != nil {
		return true
	}
	again, _, _ := manifest.Default(variable.Key) // one that fails differs too
	return again != variable.Assignments[0].Value
}
