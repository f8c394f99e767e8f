package vars

import (
	"cmp"
	"errors"
	"strings"

	"github.com/tidwall/gjson"
)

// Reference stands for an output of the steps of a cube. In a value it is
// {"$output": "CUBE.KEY", "on": PATTERN, "where": VALUES}, and within a text {"$join": ["http://", REFERENCE]}.
type Reference struct {
	Cube, Key string
	// On narrows the steps to those on some hosts, and Where to those with some values.
	On    []string
	Where Values
	// Text is the reference as it stands in the value.
	Text Value
}

// The members that make an object a reference, or a text with references in it.
const (
	OutputMember = "$output"
	JoinMember   = "$join"
)

func (r Reference) String() string {
	if r.On == nil {
		return r.Cube + "." + r.Key
	}
	return r.Cube + "." + r.Key + " on " + strings.Join(r.On, ",")
}

// Rewrite returns the value with each part replaced for which replace returns another, the outer parts first.
func (v Value) Rewrite(replace func(part Value) Value) Value {
	if replaced := replace(v); replaced != "" {
		return replaced
	}
	parsed := gjson.Parse(string(v))
	if parsed.Type != gjson.JSON {
		return v
	}
	var parts []string
	parsed.ForEach(func(key, item gjson.Result) bool {
		part := string(Value(item.Raw).Rewrite(replace))
		if parsed.IsObject() {
			part = key.Raw + ":" + part
		}
		parts = append(parts, part)
		return true
	})
	return v[:1] + Value(strings.Join(parts, ",")) + v[len(v)-1:]
}

func (v Value) member(name string) gjson.Result {
	if !strings.HasPrefix(string(v), "{") {
		return gjson.Result{}
	}
	return gjson.Get(string(v), gjson.Escape(name))
}

// HoldsReference reports whether a reference is anywhere in the value.
func (v Value) HoldsReference() bool {
	references, err := v.References()
	return references != nil || err != nil
}

// References returns the references in the value, or says why one is malformed.
func (v Value) References() (references []Reference, err error) {
	if !strings.Contains(string(v), `"`+OutputMember+`"`) {
		return nil, nil
	}
	v.Rewrite(func(part Value) Value {
		if !part.member(OutputMember).Exists() {
			return ""
		}
		reference, problem := readReference(part)
		references = append(references, reference)
		err = cmp.Or(err, problem)
		return part
	})
	return references, err
}

func membersOf(object Value) Values {
	members := Values{}
	gjson.Parse(string(object)).ForEach(func(key, item gjson.Result) bool {
		members[key.Str] = Value(item.Raw)
		return true
	})
	return members
}

func readReference(value Value) (Reference, error) {
	members := membersOf(value)
	name, where := members[OutputMember], cmp.Or(members["where"], "{}")
	delete(members, OutputMember)
	delete(members, "where")
	dot := strings.LastIndex(name.Plain(), ".")
	options, err := ReadOptions(members)
	if !name.IsText() || dot < 1 || err != nil || len(members) > min(1, len(options.On)) || where.Kind() != Object {
		return Reference{}, errors.New(`the reference to an output is malformed; write {"$output": "CUBE.KEY"}, with "on": PATTERN or "where": {"KEY": VALUE} if you want them`)
	}
	return Reference{name.Plain()[:dot], name.Plain()[dot+1:], options.On, membersOf(where), value}, nil
}

// Substitute returns the value with what valueOf gives in the place of each reference, which must be well formed.
func (v Value) Substitute(valueOf func(Reference) Value) Value {
	return v.Rewrite(func(part Value) Value {
		if part.member(OutputMember).Exists() {
			reference, _ := readReference(part)
			return valueOf(reference)
		}
		if pieces := part.member(JoinMember); pieces.IsArray() && part.HoldsReference() {
			var text strings.Builder
			for _, piece := range pieces.Array() {
				text.WriteString(Value(piece.Raw).Substitute(valueOf).Plain())
			}
			return Text(text.String())
		}
		return ""
	})
}

// List returns the array of some values.
func List(items []Value) Value {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = string(item)
	}
	return Value("[" + strings.Join(texts, ",") + "]")
}
