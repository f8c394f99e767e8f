package vars_test

import (
	"encoding/json"
	"math/big"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"nopy/model/vars"
)

func decode(t *testing.T, value vars.Value) (decoded any) {
	t.Helper()
	if !json.Valid([]byte(value)) {
		t.Fatalf("%q is not JSON", value)
	}
	decoder := json.NewDecoder(strings.NewReader(string(value)))
	decoder.UseNumber()
	_ = decoder.Decode(&decoded)
	return decoded
}

var texts = []string{
	"", "8080", "007", "1.10", "-0", "1e3", "0.00001", "+5", " 5", ".5", "0x10", "1_000", "NaN", "Infinity", "9007199254740993", "1e400",
	"true", "True", "TRUE", "yes", "null", `"quoted"`, `[1, "a"]`, `{"b": 1, "a": {"é": "\u00e9"}}`, `["\\", "\" ]"]`, "[", "a\x00\u2028<",
}

// Text that gets a type keeps its spelling, or for an array or object its meaning.
func FuzzGuess(f *testing.F) {
	for _, text := range texts {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			return
		}
		guess := vars.Guess(vars.Text(text))
		var same bool
		switch decoded := decode(t, guess).(type) {
		case string:
			same = decoded == text && guess.Plain() == text
		case bool:
			same = strings.EqualFold(string(guess), text)
		case json.Number, nil:
			same = string(guess) == text
		default:
			same = reflect.DeepEqual(decoded, decode(t, vars.Value(text)))
		}
		if !same {
			t.Fatalf("%q became %s", text, guess)
		}
	})
}

// Text becomes the declared type or an error, and a whole number is never rounded.
func FuzzReadings(f *testing.F) {
	for _, text := range texts {
		f.Add(text)
	}
	types := map[vars.Kind]any{vars.String: "", vars.Number: json.Number(""), vars.Boolean: true, vars.Array: []any{}, vars.Object: map[string]any{}}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			return
		}
		for kind, example := range types {
			readings, err := vars.Field{Kinds: []vars.Kind{kind}}.Readings(vars.Text(text))
			if err != nil && kind != vars.String {
				continue
			}
			if len(readings) != 1 {
				t.Fatalf("%q as a %s: %v, %v", text, kind, readings, err)
			}
			got := decode(t, readings[0])
			right := reflect.TypeOf(got) == reflect.TypeOf(example)
			switch kind {
			case vars.String:
				right = got == text
			case vars.Array, vars.Object:
				right = right && reflect.DeepEqual(got, decode(t, vars.Value(strings.TrimSpace(text))))
			case vars.Number:
				if whole, isWhole := new(big.Int).SetString(strings.TrimSpace(text), 10); isWhole {
					right = got == json.Number(whole.String())
				}
			default:
			}
			if !right {
				t.Fatalf("%q as a %s became %s", text, kind, readings[0])
			}
		}
	})
}

// Values are equal, and have one fingerprint, exactly when encoding/json reads the same from them.
func FuzzEqual(f *testing.F) {
	f.Add(`{"a": 1, "b": [2]}`, `{"b":[2],"a":1}`)
	f.Add(`"é"`, `"\u00e9"`)
	f.Add(`"1"`, `1`)
	f.Add(`["a"]`, `"[\"a\"]"`)
	f.Add(`9007199254740993`, `9007199254740992`)
	f.Add(`[1,2]`, `[2,1]`)
	f.Fuzz(func(t *testing.T, left, right string) {
		if !json.Valid([]byte(left)) || !json.Valid([]byte(right)) || !utf8.ValidString(left+right) {
			return
		}
		a := vars.FromJSON(left)
		respelled, _ := json.Marshal(decode(t, vars.Value(left)))
		for _, other := range []string{right, string(respelled)} {
			b, want := vars.FromJSON(other), reflect.DeepEqual(decode(t, vars.Value(left)), decode(t, vars.Value(other)))
			if a.Equal(b) != want || b.Equal(a) != want || (vars.Values{"K": a}.Fingerprint() == vars.Values{"K": b}.Fingerprint()) != want {
				t.Fatalf("%s and %s: equal should be %t", a, b, want)
			}
		}
	})
}
