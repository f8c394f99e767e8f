package resolve

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"

	"nopy/js"
	"nopy/model/plan"
	"nopy/model/vars"
)

// comparedText finds the strings that a manifest compares something with.
var comparedText = regexp.MustCompile(`(?:[=!]==?|\bcase)\s*['"]([^'"\n]+)['"]|['"]([^'"\n]+)['"]\s*[=!]=`)

// checkNoDecisionByOutputs refuses hooks that do more with an output than pass it on.
// The value that they see cannot tell when it is tested, so it takes probes to find that out.
func (p *phaseRun) checkNoDecisionByOutputs(read []string) error {
	for i, variable := range p.step.variables {
		if variable.Awaited && p.manifest.TransformsWhole() {
			return fmt.Errorf("the schema transforms all values, and %s is not known until the deploy\ntransform single keys instead", variable.Key)
		}
		if !variable.Awaited || !slices.Contains(read, variable.Key) {
			continue
		}
		p.consulted = append(p.consulted, variable.Key)
		candidates := p.likelyValues()
		if i < len(p.manifest.Fields) {
			if p.transforms(variable.Key) {
				return errTransformedOutput(variable.Key)
			}
			candidates = append(candidates, p.manifest.Fields[i].Choices...)
		}
		if slices.ContainsFunc(candidates, func(value vars.Value) bool { return p.decidesBy(variable, value) }) {
			return fmt.Errorf("what it asks for depends on %s, an output that is not known until the deploy\npass the value on, and decide by it in the deploy script", variable.Key)
		}
	}
	return nil
}

func errTransformedOutput(key string) error {
	return fmt.Errorf("the schema transforms %s, an output, and the hooks or dependencies can only pass it on as it was printed\nhave the output's command print the final value", key)
}

// transforms tries a key's schema on a sample. What this misses is found when the output is known.
func (p *phaseRun) transforms(key string) bool {
	sample := vars.Text(" Aa1 ")
	output, _ := p.manifest.Output(key, sample) // one that fails makes nothing of it
	return output.IsText() && output != sample
}

// likelyValues returns the empty text, and each text that the manifest compares with.
func (p *phaseRun) likelyValues() []vars.Value {
	source, _ := os.ReadFile(p.manifest.Path) // it has just been loaded
	values := []vars.Value{vars.Text("")}
	for _, match := range comparedText.FindAllSubmatch(source, 50) {
		values = append(values, vars.Text(string(match[1])+string(match[2])))
	}
	return values
}

// decidesBy reports whether the hooks ask for something else when an awaited variable has that value.
func (p *phaseRun) decidesBy(variable plan.Variable, value vars.Value) bool {
	values := maps.Clone(p.values)
	values[variable.Key] = value
	other, err := p.manifest.Probe(js.Low, p.call(values, firstStandIn))
	isPassedOn := func(own, probed vars.Value) bool {
		if own == variable.Input {
			return probed == own || probed.Plain() == value.Plain()
		}
		return own == probed || own.HoldsReference()
	}
	return err != nil || !slices.EqualFunc(p.steady, other.Specs, func(planned, probed vars.Spec) bool {
		return planned.Cube == probed.Cube && fmt.Sprint(planned.Options) == fmt.Sprint(probed.Options) && maps.EqualFunc(planned.Params, probed.Params, isPassedOn)
	})
}
