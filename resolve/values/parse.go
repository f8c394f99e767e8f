package values

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"nopy/js"
	"nopy/model/plan"
	"nopy/model/vars"
)

// parse has the schema parse the variables' inputs together, and takes its output for their values.
// It rejects every value that does not fit.
func (d *draft) parse() error {
	input, isComplete := d.schemaInput()
	output, issues, err := d.Manifest.Parse(input)
	if err != nil && isComplete {
		return err
	}
	for _, issue := range issues {
		d.handleIssue(issue, input, isComplete)
	}
	if d.rejection != nil {
		return d.rejection
	}
	if err != nil || len(issues) > 0 {
		output = parseEach(d.Manifest, input)
	}
	d.adopt(input, output)
	d.maskTransformedSecrets(input)
	for variable := range d.each {
		d.settler.intern(variable)
	}
	if err := d.settleTask(); err != nil || d.rejection == nil {
		return err
	}
	return d.rejection
}

// schemaInput starts each variable's Value as its Input, and returns those that the schema is to see.
func (d *draft) schemaInput() (input vars.Values, isComplete bool) {
	input, isComplete = vars.Values{}, true
	for variable, field := range d.each {
		variable.Value = variable.Input
		if variable.Awaited {
			variable.Value = vars.Unknown
		}
		variable.Blank = field != nil && meansUnset(*field, *variable)
		if variable.Value == vars.Unknown {
			isComplete = false
		} else if field != nil && !variable.Is(vars.Final) && !variable.Blank {
			input[variable.Key] = variable.Input
		}
	}
	return input, isComplete
}

// meansUnset reports whether a null stands for "no value", and not for itself.
func meansUnset(field vars.Field, variable plan.Variable) bool {
	return variable.Input == vars.Null && (len(variable.Assignments) == 0 || field.Optional && !field.Nullable)
}

// handleIssue rejects a value for an issue, unless that may only come from a value which is not known.
func (d *draft) handleIssue(issue js.Issue, input vars.Values, isComplete bool) {
	i := slices.IndexFunc(d.variables, func(variable plan.Variable) bool { return variable.Key == issue.Key })
	switch {
	case i < 0 && !isComplete || i >= 0 && d.variables[i].Value == vars.Unknown:
	case i < 0:
		d.reject(plan.Variable{}, issue.Message)
	case d.Lenient && requiredByOthers(d.Manifest, d.variables[i], input):
		d.variables[i].Value = vars.Unknown
	default:
		d.reject(d.variables[i], issue.Message)
	}
}

// requiredByOthers reports whether a key that nobody set is sound alone, and
// fails only a rule across keys such as "one of these two". A preview calls that unset.
func requiredByOthers(manifest *js.Manifest, variable plan.Variable, input vars.Values) bool {
	if variable.Origin() != vars.FromDefault || !variable.Input.IsBlank() {
		return false
	}
	issues, err := manifest.Check(variable.Key, input[variable.Key])
	return err == nil && len(issues) == 0
}

// parseEach parses each value by itself, for when the whole schema cannot run because some are unknown.
func parseEach(manifest *js.Manifest, input vars.Values) vars.Values {
	output := vars.Values{}
	for _, key := range input.Keys() { // in one order, so that a transcript has the answers
		parsed, _ := manifest.Output(key, input[key]) // the whole schema reports a failure once the others are known
		output[key] = cmp.Or(parsed, input[key])
	}
	return output
}

// adopt takes the schema's output as the values to deploy.
func (d *draft) adopt(input, output vars.Values) {
	for variable, field := range d.each {
		// Given no input, the schema has evaluated the default once more: that value is not the settled one.
		hasDefault := field != nil && field.HasDefault
		switch _, isParsed := input[variable.Key]; {
		case variable.Value == vars.Unknown:
		case isParsed:
			variable.Value = cmp.Or(output[variable.Key], vars.Null)
		case !hasDefault && !variable.Is(vars.Final):
			variable.Value = cmp.Or(output[variable.Key], variable.Value)
		}
		if variable.Value.HoldsReference() && !variable.Input.HoldsReference() {
			d.reject(*variable, "an output can be the default only of a whole key, so move it there")
		}
		d.settler.Mask(variable.Key, variable.Value)
		delete(output, variable.Key)
	}
	for _, key := range output.Keys() { // keys that a transform of the whole object added
		isSecret := d.settler.Secrets.Keys[key]
		d.variables = append(d.variables, plan.Variable{Key: key, Value: output[key], Secret: isSecret, DeclaredSecret: isSecret})
		d.settler.Mask(key, output[key])
	}
}

// intern keeps one copy of a large value, however many hosts and steps have it.
func (s *Settler) intern(variable *plan.Variable) {
	const largeSize = 1 << 10
	intern := func(value *vars.Value) {
		if len(*value) > largeSize {
			*value = cmp.Or(s.large[*value], *value)
			s.large[*value] = *value
		}
	}
	intern(&variable.Value)
	intern(&variable.Input)
	for i := range variable.Assignments {
		intern(&variable.Assignments[i].Value)
	}
}

// settleTask finds a shell task's patterns, and rejects the values that no environment variable can hold.
func (d *draft) settleTask() (err error) {
	if d.Cube.UsesPyinfra() || d.Cube.OnlyGathers() {
		return nil
	}
	values := vars.Values{}
	for variable := range d.each {
		variable.Inherited = ""
		if !variable.Blank {
			values[variable.Key] = variable.Value
		} else if variable.Is(vars.Defaulted) && d.Cube.InheritsEnvironment() {
			variable.Inherited, _ = d.settler.Supply.Inherited(variable.Key)
		}
	}
	for _, variable := range (&plan.Step{Cube: d.Cube, Variables: d.variables}).Exported() {
		if text := variable.Text(); len(variable.Key)+len(text) >= plan.LongestArgument || strings.ContainsRune(text, 0) {
			d.reject(variable, fmt.Sprintf("an environment variable holds less than %d KiB, and no zero byte", (plan.LongestArgument+1)>>10))
		}
	}
	d.files, err = d.Manifest.Files(values)
	return err
}

// urlWithLogin finds a password or a token that nobody declared.
var urlWithLogin = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`://[^/]*@`) })

func (d *draft) reject(variable plan.Variable, why string) {
	const longestShown = 80
	if len(variable.Assignments) == 0 {
		why = strings.TrimPrefix(variable.Key+": "+why, ": ")
		d.rejection = append(d.rejection, fmt.Errorf("%s: %s\nthe rule is in %s", d.subject(), why, d.Manifest.Path))
		return
	}
	if kind := variable.Input.Kind(); variable.Secret && (kind == vars.Array || kind == vars.Object) {
		why = "it does not fit the schema" // the message could quote a key from inside it
	}
	winner := variable.Winner()
	shown := " " + string(winner.Value)
	if variable.Secret || len(shown) > longestShown || d.settler.Masker.Holds(winner.Value, 1) || urlWithLogin().MatchString(shown) {
		shown = ""
	}
	d.rejection = append(d.rejection, fmt.Errorf("%s: invalid value%s for %s (from %s): %s\n`nopy show %s` describes the variable",
		d.subject(), shown, variable.Key, winner.Source(), why, d.Cube.ID))
}
