package js

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/dop251/goja"

	"nopy/model/plan"
	"nopy/model/vars"
)

// A reference that is put into a template string travels as its JSON between these two noncharacters.
const referenceStart, referenceEnd = "\uFDD0", "\uFDD1"

// output is the manifest module's output('CUBE.KEY', { on, where }).
func (r *realm) output(call goja.FunctionCall) goja.Value {
	members := vars.Values{}
	if options, given := record(call.Argument(1)); given {
		members = r.encodeAll("output's option ", options)
	}
	members[vars.OutputMember] = r.encode("output's name", call.Argument(0))
	if name := text(call.Argument(0)); name != "" {
		members[vars.OutputMember] = vars.Text(r.current.file.LookupKey(name))
	}
	text, _ := json.Marshal(members) // values always encode
	reference := vars.Value(text)
	if _, err := reference.References(); err != nil {
		r.throw("output takes 'CUBE.KEY' and may take { on: PATTERN, where: { KEY: value } }")
	}
	known := r.engine.outputs[string(reference)]
	if r.tracker != nil {
		known = r.tracker.useOutput(reference)
	} else if !slices.Contains(r.current.outputs, reference) {
		r.current.outputs = append(r.current.outputs, reference)
	}
	if known != "" {
		return r.decode(known)
	}
	return r.placeholder(reference)
}

// placeholder stands in for a value with references in it. It can be passed on, also in a template string, and nothing else.
func (r *realm) placeholder(value vars.Value) goja.Value {
	refuse := func() {
		r.throw("a value made from an output is not known until the deploy\npass it on as a parameter or in a template string, and decide by it in the deploy script")
	}
	handler := &goja.ProxyTrapConfig{
		Get: func(_ *goja.Object, name string, _ goja.Value) goja.Value {
			switch name {
			case "toJSON":
				return r.vm.ToValue(func() goja.Value { return r.decode(value) })
			case "constructor": // zod copies a default that it takes for a plain object
				return r.vm.Get("String")
			case "then": // an async function that returns it looks for this
			default:
				refuse()
			}
			return goja.Undefined()
		},
		GetSym: func(_ *goja.Object, symbol *goja.Symbol, _ goja.Value) goja.Value {
			switch symbol {
			case goja.SymToPrimitive:
				return r.vm.ToValue(func(hint string) string {
					if hint != "string" {
						refuse()
					}
					return referenceStart + string(value) + referenceEnd
				})
			case goja.SymIterator:
				refuse()
			}
			return goja.Undefined()
		},
		OwnKeys: func(*goja.Object) *goja.Object {
			refuse()
			return nil
		},
	}
	return r.vm.ToValue(r.vm.NewProxy(r.vm.NewObject(), handler))
}

// withJoins turns each text that has references in it into the form that the rest of nopy knows.
func (r *realm) withJoins(name string, value vars.Value) vars.Value {
	if !strings.ContainsAny(string(value), referenceStart+referenceEnd) {
		return value
	}
	value = value.Rewrite(func(part vars.Value) vars.Value {
		if !part.IsText() || !strings.Contains(part.Plain(), referenceStart) {
			return ""
		}
		var pieces []vars.Value
		for i, piece := range strings.Split(part.Plain(), referenceStart) {
			if i > 0 {
				inner, rest, closed := strings.Cut(piece, referenceEnd)
				if !closed || !json.Valid([]byte(inner)) || !vars.Value(inner).HoldsReference() {
					return ""
				}
				pieces = append(pieces, vars.Value(inner))
				piece = rest
			}
			if piece != "" {
				pieces = append(pieces, vars.Text(piece))
			}
		}
		return `{"` + vars.JoinMember + `":` + vars.List(pieces) + "}"
	})
	if strings.ContainsAny(string(value), referenceStart+referenceEnd) {
		r.throw("%s holds an output in a key, or in a text that was cut or changed\npass the output on as it is, and compute with it in the deploy script", name)
	}
	return value
}

// readOutputs checks the manifest's outputs.
func (d *definition) readOutputs(value goja.Value) (outputs []plan.Output) {
	const hint = "write outputs: { KEY: 'command' } or { KEY: { run: 'command', sudo: true, secret: true } }"
	declared, isObject := record(value)
	if !isObject {
		if present(value) {
			fieldPath{"outputs"}.fail("outputs must be an object, not %s\n%s", typeName(value), hint)
		}
		return nil
	}
	for _, key := range declared.Keys() {
		given := declared.Get(key)
		output := plan.Output{Key: key, Run: text(given)}
		if _, detailed := record(given); detailed {
			decoder := json.NewDecoder(strings.NewReader(string(d.encode("output "+key, given))))
			decoder.DisallowUnknownFields()
			if err := decoder.Decode(&output); err != nil {
				fieldPath{"outputs", key}.fail("output %s is wrong: %s\n%s", key, strings.TrimPrefix(err.Error(), "json: "), hint)
			}
		}
		if strings.TrimSpace(output.Run) == "" || key == "" || strings.Contains(key, ".") {
			fieldPath{"outputs", key}.fail("output %q needs a command, and a key without a dot\n%s", key, hint)
		}
		outputs = append(outputs, output)
	}
	return outputs
}
