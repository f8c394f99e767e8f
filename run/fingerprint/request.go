package fingerprint

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"nopy/model/plan"
)

// Request stands for a step as it asks for another. Like Portable, it is the same in each clone and may be kept on a host.
type Request struct {
	Script, Manifest, Values string
	// PassedOn stands for those of its values that show in the values of the step that it asks for.
	PassedOn string
}

// OfRequest returns the parts of a step that may have decided what it asks for.
func OfRequest(asker, asked *plan.Step) Request {
	manifest, _ := os.ReadFile(asker.Cube.ManifestPath()) // it has just been loaded
	askedValues := portableValues(asked)
	var values, passedOn []byte
	for _, variable := range portableValues(asker) {
		values = fmt.Append(values, variable.Key, variable.Input)
		text := variable.Input.Plain()
		if slices.ContainsFunc(askedValues, func(own plan.Variable) bool { return strings.Contains(own.Input.Plain(), text) }) {
			passedOn = fmt.Append(passedOn, variable.Key, variable.Input)
		}
	}
	short := func(text []byte) string { return Short(string(text), 8) }
	return Request{Script: short(portableScript(asker)), Manifest: short(manifest), Values: short(values), PassedOn: short(passedOn)}
}
