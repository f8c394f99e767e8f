package fingerprint

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"nopy/model/plan"
)

// Request is the fingerprint of a step that requests another. Like Portable, it is the same in each clone and may be kept on a host.
type Request struct {
	Script, Manifest, Values string
	// PassedOn stands for those of its values that show in the values of the step that it asks for.
	PassedOn string
}

// OfRequest returns the parts of a step that may have decided what it asks for.
func OfRequest(requester, requested *plan.Step) Request {
	manifest, _ := os.ReadFile(requester.Cube.ManifestPath()) // it has just been loaded
	requestedValues := portableValues(requested)
	var values, passedOn []byte
	for _, variable := range portableValues(requester) {
		values = fmt.Append(values, variable.Key, variable.Input)
		text := variable.Input.Plain()
		if slices.ContainsFunc(requestedValues, func(own plan.Variable) bool { return strings.Contains(own.Input.Plain(), text) }) {
			passedOn = fmt.Append(passedOn, variable.Key, variable.Input)
		}
	}
	short := func(text []byte) string { return Short(string(text), 8) }
	return Request{Script: short(portableScript(requester)), Manifest: short(manifest), Values: short(values), PassedOn: short(passedOn)}
}
