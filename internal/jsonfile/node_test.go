package jsonfile_test

import (
	"bytes"
	"encoding/json"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"nopy/internal/jsonfile"
)

func decode(t *testing.T, text string) (value any) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return value
}

// tree reads a node as the config does: by its children, keys and texts.
func tree(t *testing.T, node *jsonfile.Node) any {
	object, array := map[string]any{}, []any{}
	for _, child := range node.Items() {
		object[child.Key] = tree(t, child)
		array = append(array, object[child.Key])
	}
	switch {
	case node.IsObject():
		return object
	case node.IsArray():
		return array
	case node.Value().IsText():
		return node.Text()
	}
	return decode(t, node.Raw)
}

// Standard JSON means what it means to encoding/json, with comments and Windows line breaks too.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		`{"a": [1, 2.50, -0, 1e400, true, null], "b": {"": "\u00e9\ud83d\ude00\n"}}`, `"http://x/*y*/"`, `["\\", "//", ",]"]`,
		"\n [\n1,\n\n{\"k\":\n2}]", `{"a": 1, "\u0061": 2}`, "{\"a\": 1, // c\r\n}", `[1,/**/]`, `{"a" 1}`, ``, `[1]/*`, `[,]`,
	} {
		f.Add(seed)
	}
	placed := regexp.MustCompile(`^file(:[1-9]\d*)?: `)
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			return // textfile refuses it first
		}
		node, err := jsonfile.Parse("file", []byte(text))
		switch {
		case err != nil && !placed.MatchString(err.Error()):
			t.Fatalf("the error names no place: %v", err)
		case err != nil && json.Valid([]byte(text)) && !strings.Contains(err.Error(), "twice") && !strings.Contains(err.Error(), "limit"):
			t.Fatalf("valid JSON is refused: %v", err)
		case err != nil:
			return
		case !json.Valid([]byte(text)):
			if !strings.ContainsAny(text, "/,") || !json.Valid([]byte(node.Value())) {
				t.Fatalf("invalid JSON is read as %s", node.Value())
			}
			return
		}
		want := decode(t, text)
		var edited bytes.Buffer
		_ = json.Indent(&edited, []byte(text), "", "\t")
		commented, err := jsonfile.Parse("file", bytes.ReplaceAll(edited.Bytes(), []byte("\n"), []byte(" /* \", */ // \" ]\r\n")))
		if err != nil {
			t.Fatal("with comments: ", err)
		}
		for _, got := range []any{tree(t, node), decode(t, string(node.Value())), tree(t, commented)} {
			if !reflect.DeepEqual(got, want) {
				t.Fatalf("got %#v, want %#v", got, want)
			}
		}
		lines := strings.Split(strings.TrimSpace(edited.String()), "\n")
		var checkLines func(*jsonfile.Node)
		checkLines = func(node *jsonfile.Node) {
			if start := strings.Fields(node.Raw)[0]; node.Line > len(lines) || !strings.Contains(lines[node.Line-1], start) {
				t.Fatalf("%s is not on line %d", node.Raw, node.Line)
			}
			for _, child := range node.Children {
				checkLines(child)
			}
		}
		checkLines(commented)
	})
}

func TestMalformedFileIsRefusedAtItsLine(t *testing.T) {
	for text, place := range map[string]string{
		"{\n\"a\": 1\n\"b\": 2}":                   "file:3:",
		"{\r\n/* two\r\nlines */\r\n\"a\": 'x'}":   "file:4:",
		"{\"a\": 1,\n\"a\": 2}":                    "file:2:",
		"{\"a\": 1}\n{\"b\": 2}":                   "file:2:",
		"{\"a\": [1,,]}":                           "file:1:",
		"{\"a\": 1/**/2}":                          "file:1:",
		"{\"a\": 1} /* never closed\n, \"b\": 2 }": "file:",
	} {
		if _, err := jsonfile.Parse("file", []byte(text)); err == nil || !strings.HasPrefix(err.Error(), place) {
			t.Errorf("%q: got %v, want an error at %s", text, err, place)
		}
	}
}
