// Package vars holds the values of cube variables: what they are, where they
// came from, and how text becomes a value of a declared type.
package vars

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Value is one compact JSON text. Keeping the text, not a decoded form, keeps
// the spelling of numbers and the order of keys. The zero Value means "unset".
type Value string

// Null is the value that a deploy script sees as None.
const Null Value = "null"

// Unknown stands for a value that is not known yet: a required one that a preview
// lacks, or a secret that has not been fetched. It is no JSON, so no real value equals it.
const Unknown Value = "?"

// The limits of one value: the size of its JSON text, and its nesting.
const (
	MaxSize  = 4 << 20
	maxDepth = 64
)

// Values maps variable names to their values.
type Values map[string]Value

// Text returns the value that holds exactly s.
func Text(s string) Value { return Value(encode(s, "", "")) }

// Texts returns a list of strings.
func Texts(texts []string) Value { return Value(encode(texts, "", "")) }

// Indented returns plain data, which may hold Values, as JSON for people. Every line but the first starts with margin.
func Indented(data any, margin string) string { return encode(data, margin, "  ") }

// encode leaves <, > and & as they are, which json.Marshal would not.
func encode(data any, margin, indent string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(margin, indent)
	_ = encoder.Encode(data) // plain data always encodes
	return strings.TrimSuffix(out.String(), "\n")
}

// FromJSON returns the value that a valid JSON text spells.
func FromJSON(raw string) Value {
	return Value(gjson.Get(raw, "@ugly").Raw)
}

// IsText reports whether v is a string.
func (v Value) IsText() bool { return strings.HasPrefix(string(v), `"`) }

// IsBlank reports whether v is None or empty text.
func (v Value) IsBlank() bool { return v == Null || v == `""` }

// Plain returns a string's content, and the JSON text of any other value.
func (v Value) Plain() string {
	if v.IsText() {
		return gjson.Parse(string(v)).Str
	}
	return string(v)
}

// CheckLimits says why a value is too large to deploy and record.
func (v Value) CheckLimits() error {
	if len(v) > MaxSize {
		return fmt.Errorf("the value is larger than the limit of %d MiB; upload bulk data from a file", MaxSize>>20)
	}
	depth, quoted := 0, false
	for i := 0; i < len(v) && !v.IsText(); i++ {
		switch c := v[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case !quoted && (c == ']' || c == '}'):
			depth--
		case !quoted && (c == '[' || c == '{'):
			depth++
			if depth > maxDepth {
				return fmt.Errorf("the value is nested deeper than the limit of %d levels", maxDepth)
			}
		}
	}
	return nil
}

// Leaves returns the plain form of every string and number inside v.
func (v Value) Leaves() []string {
	leaves, _ := v.Parts()
	return leaves
}

// Parts returns the leaves of v, and the keys of every object inside it.
func (v Value) Parts() (leaves, keys []string) {
	var visit func(key, node gjson.Result) bool
	visit = func(key, node gjson.Result) bool {
		if key.Type == gjson.String {
			keys = append(keys, key.Str)
		}
		switch node.Type {
		case gjson.JSON:
			node.ForEach(visit)
		case gjson.String, gjson.Number:
			leaves = append(leaves, Value(node.Raw).Plain())
		default:
		}
		return true
	}
	visit(gjson.Result{}, gjson.Parse(string(v)))
	return leaves, keys
}

// Equal reports whether two values mean the same, whatever their key order and escapes.
func (v Value) Equal(other Value) bool {
	return v == other || v.Canonical() == other.Canonical()
}

// Canonical returns a text that is the same for equal values.
func (v Value) Canonical() string {
	if v.IsText() {
		return `"` + v.Plain()
	}
	if !strings.ContainsAny(string(v), "[{") {
		return string(v)
	}
	decoder := json.NewDecoder(strings.NewReader(string(v)))
	decoder.UseNumber()
	var decoded any
	_ = decoder.Decode(&decoded) // a Value is valid JSON
	sorted, _ := json.Marshal(decoded)
	return string(sorted)
}

// MarshalJSON writes the value itself, and null for one that is unset or not known.
func (v Value) MarshalJSON() ([]byte, error) {
	if v == "" || v == Unknown {
		return []byte(Null), nil
	}
	return []byte(v), nil
}

// Keys returns the names in alphabetical order.
func (values Values) Keys() []string { return slices.Sorted(maps.Keys(values)) }

// Fingerprint is equal for two sets exactly when their names and values are.
func (values Values) Fingerprint() string {
	hash := sha256.New()
	for _, key := range values.Keys() {
		canonical := values[key].Canonical()
		fmt.Fprintf(hash, "%d:%s%d:%s", len(key), key, len(canonical), canonical)
	}
	return string(hash.Sum(nil))
}

// SameText reports whether two values are equal, or spelled alike as 80 and "80" are.
func (v Value) SameText(other Value) bool { return v.Equal(other) || v.Plain() == other.Plain() }
