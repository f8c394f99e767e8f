package cli

import (
	"slices"
	"strconv"
	"strings"

	"nopy/internal/plan"
	"nopy/internal/report"
	"nopy/internal/secret"
	"nopy/internal/vars"
)

// sayHowToRepeat prints the command that repeats an interactive run without its prompts.
func (d *deployment) sayHowToRepeat() {
	if !d.interview.asked || d.request.Replay != nil || len(d.whole.Steps()) == 0 {
		return
	}
	values, secrets, expressible := typedValues(d.whole)
	words := slices.Concat([]string{"nopy", "install"}, d.request.Cubes, values)
	for _, target := range d.request.Hosts {
		words = append(words, "--host", target.Spec)
	}
	auth := d.settings.Auth
	for _, flag := range [][2]string{{"--ssh-user", auth.User}, {"--ssh-port", strconv.Itoa(auth.Port)}, {"--ssh-key", auth.KeyFile}} {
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
	case d.recordedAs != "":
		words = []string{"nopy", "install", "-H", d.recordedAs}
	default:
		d.console.Say("No single command repeats these answers; --save-session FILE would keep them.")
		return
	}
	condition := ""
	if secrets != nil {
		condition = ", with " + strings.Join(secrets, " and ") + " set"
	}
	d.console.Exclusive(func() { d.console.Linef("To repeat this run%s:\n  %s", condition, report.CommandLine(words...)) })
}

// typedValues spells each value that was typed as CUBE.KEY=value, and names the
// variables for the typed secrets. That cannot tell two uses of a cube apart.
func typedValues(resolved *plan.Plan) (words, secrets []string, expressible bool) {
	typed, untyped := map[string]vars.Value{}, map[string]bool{}
	expressible = true
	for _, step := range resolved.Steps() {
		for _, variable := range step.Variables {
			name, origin := step.Cube.ID+"."+variable.Key, variable.Origin()
			if variable.DeclaredSecret {
				name = secret.Variable(variable.Key)
			}
			if origin != vars.FromPrompt && origin != vars.FromCLI {
				untyped[name] = untyped[name] || origin != vars.FromParam
				continue
			}
			value := variable.Assignments[0].Value
			expressible = expressible && value.IsText() && variable.Secret == variable.DeclaredSecret && (typed[name] == "" || typed[name] == value)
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
