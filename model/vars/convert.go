package vars

import (
	"encoding/json"
	"errors"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// Guess types the text of a key that has no declared type, as pyinfra would,
// unless that would change how it is spelled: 007 and 1.10 stay text.
func Guess(value Value) Value {
	if !value.IsText() {
		return value
	}
	switch text := value.Plain(); {
	case text == "true", text == "True", text == "false", text == "False":
		return Value(strings.ToLower(text))
	case !json.Valid([]byte(text)) || text != strings.TrimSpace(text) || text[0] == '"':
		return value
	case Value(text).Kind() != Number:
		return FromJSON(text)
	default:
		if number, exact := parseNumber(text); exact && string(number) == text && text != "-0" && !strings.HasPrefix(strings.TrimPrefix(text, "-"), "0.0000") {
			return number
		}
		return value
	}
}

// Readings returns what a value may mean to the field, the likeliest first.
// There are several only where a union or an untyped field leaves a choice.
func (f Field) Readings(value Value) ([]Value, error) {
	text := value.Plain()
	if i := slices.IndexFunc(f.Choices, func(choice Value) bool { return choice.Plain() == text }); i >= 0 && !slices.Contains(f.Choices, value) {
		return f.Choices[i : i+1], nil
	}
	takes := func(kind Kind) bool { return slices.Contains(f.Kinds, kind) }
	var readings []Value
	switch kind := value.Kind(); {
	case takes(Any):
		return slices.Compact([]Value{Guess(value), value}), nil
	case kind == Number && takes(String) && !takes(Number):
		return []Value{Text(text)}, nil
	case kind == Number && takes(Number):
		if _, exact := parseNumber(text); !exact {
			return nil, errors.New("the number is too large to arrive exactly; declare it as z.string()")
		}
		return []Value{value}, nil
	case kind != String:
		return []Value{value}, nil
	case takes(String):
		readings = append(readings, value)
	case text == "" && (f.Optional || f.Nullable), text == "null" && f.Nullable:
		return []Value{Null}, nil
	}
	var wanted []string
	for _, kind := range f.Kinds {
		if reading := readAs(kind, strings.TrimSpace(text)); reading != "" {
			readings = append(readings, reading)
		}
		wanted = append(wanted, expectations[kind])
	}
	if readings == nil {
		return nil, errors.New("expected " + strings.Join(wanted, " or "))
	}
	return readings, nil
}

var expectations = map[Kind]string{
	Number: "a number", Boolean: "a boolean (true or false)",
	Array: `a JSON array such as ["a","b"]`, Object: `a JSON object such as {"a":1}`,
}

func readAs(kind Kind, text string) Value {
	switch kind {
	case Number:
		if number, exact := parseNumber(text); exact {
			return number
		}
	case Boolean:
		switch strings.ToLower(text) {
		case "true", "yes", "on", "1":
			return "true"
		case "false", "no", "off", "0":
			return "false"
		}
	case Array, Object:
		if json.Valid([]byte(text)) && Value(text).Kind() == kind {
			return FromJSON(text)
		}
	default:
	}
	return ""
}

// parseNumber reads a decimal number. A whole one is exact only if JavaScript can hold it.
func parseNumber(text string) (number Value, exact bool) {
	float, err := strconv.ParseFloat(text, 64)
	if err != nil || strings.Trim(text, "0123456789+-.eE") != "" || strings.ContainsAny(text, "xX_") {
		return "", false
	}
	number = Value(strconv.FormatFloat(float, 'f', -1, 64))
	whole, isWhole := new(big.Int).SetString(text, 10)
	return number, !isWhole || whole.String() == string(number)
}

// Kind returns the type of the value, and Any for null.
func (v Value) Kind() Kind {
	switch parsed := gjson.Parse(string(v)); {
	case v.IsText():
		return String
	case parsed.Type == gjson.Number:
		return Number
	case parsed.IsBool():
		return Boolean
	case parsed.IsArray():
		return Array
	case parsed.IsObject():
		return Object
	default:
		return Any
	}
}

// Type names what the field takes, for people.
func (f Field) Type() string {
	var names []string
	for _, choice := range f.Choices {
		names = append(names, string(choice))
	}
	if names == nil {
		for _, kind := range f.Kinds {
			names = append(names, string(kind))
		}
	}
	return strings.Join(names, " | ")
}
