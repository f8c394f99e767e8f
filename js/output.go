package js

import "nopy/model/vars"

// Output returns what one field alone makes of a value, or "" if it rejects it. The value "" stands for undefined.
func (m *Manifest) Output(key string, value vars.Value) (vars.Value, error) {
	return run(m, "schema of "+key, func(d *definition) vars.Value {
		output, _ := d.safeParse(d.field(key).value, d.decode(value))
		return d.encode(key, output)
	})
}

// TransformsWhole reports whether the schema may make one key's value from the others'.
func (m *Manifest) TransformsWhole() bool {
	transforms, err := run(m, "schema", func(d *definition) bool { return d.schema != nil && asSchema(d.schema).kind != "object" })
	return transforms || err != nil
}
