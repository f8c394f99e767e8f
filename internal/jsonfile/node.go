// Package jsonfile reads the JSON that people edit (comments and trailing
// commas allowed) into a tree whose every node knows its file, line and field,
// and checks that tree against a Shape.
package jsonfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/jsonc"

	"nopy/internal/textfile"
	"nopy/model/vars"
)

// The limits of one file: the nesting of its arrays and objects, and the number of its values.
const (
	maxDepth  = 100
	maxValues = 2_500_000
)

// Node is one JSON value. The reading methods accept a nil Node, which stands for an absent value.
type Node struct {
	File string
	Line int
	// Key is the node's name in its object, or its index in its array.
	Key string
	// Raw is the text as written. Value, not Raw, reflects changes to Children.
	Raw      string
	Children []*Node
	parent   *Node
}

// Read parses a file.
func Read(path string) (*Node, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, text)
}

// Parse parses text, naming file in its errors.
func Parse(file string, text []byte) (*Node, error) {
	text, err := Strict(file, text)
	if err != nil {
		return nil, err
	}
	builder := treeBuilder{text: text, line: 1}
	root := &Node{File: file}
	return root, builder.fill(root, gjson.ParseBytes(text), 0)
}

// Strict returns text as standard JSON with every value on its line, or says why it is none.
func Strict(file string, text []byte) ([]byte, error) {
	text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	text = jsonc.ToJSONInPlace(text)
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, fmt.Errorf("%s: the file is empty\nit must hold a JSON object, at least {}", file)
	}
	var syntax *json.SyntaxError
	if !json.Valid(text) && errors.As(json.Unmarshal(text, new(any)), &syntax) {
		place := file + ":" + strconv.Itoa(textfile.Line(text, max(0, int(syntax.Offset)-1)))
		if strings.HasSuffix(syntax.Error(), "exceeded max depth") {
			return nil, tooDeep(place)
		}
		return nil, fmt.Errorf("%s: invalid JSON: %w\ncheck the commas, brackets and straight double quotes on or before that line", place, syntax)
	}
	return text, nil
}

func tooDeep(place string) error {
	return fmt.Errorf("%s: values are nested deeper than the limit of %d levels\nflatten the value", place, maxDepth)
}

// treeBuilder visits values in file order, so it can count lines as it goes.
type treeBuilder struct {
	text                 []byte
	offset, line, values int
}

func (b *treeBuilder) fill(node *Node, value gjson.Result, depth int) (err error) {
	if value.Index > b.offset {
		b.line += bytes.Count(b.text[b.offset:value.Index], []byte("\n"))
		b.offset = value.Index
	}
	node.Line, node.Raw = b.line, value.Raw
	b.values++
	if b.values > maxValues {
		return fmt.Errorf("%s: the file holds more than the limit of %d values\nkeep bulk data in a file that the deploy script uploads", node.Place(), maxValues)
	}
	if value.Type != gjson.JSON {
		return nil
	}
	if depth == maxDepth {
		return tooDeep(node.Place())
	}
	seen := map[string]bool{}
	value.ForEach(func(key, item gjson.Result) bool {
		child := &Node{File: node.File, Key: key.Str, parent: node}
		if value.IsArray() {
			child.Key = strconv.Itoa(len(node.Children))
		}
		node.Children = append(node.Children, child)
		if err = b.fill(child, item, depth+1); err == nil && seen[child.Key] {
			err = child.Errorf("is given twice\nkeep one of the two")
		}
		seen[child.Key] = true
		return err == nil
	})
	return err
}

// IsObject reports whether the node is a JSON object.
func (n *Node) IsObject() bool { return n != nil && n.Raw[0] == '{' }

// IsArray reports whether the node is a JSON array.
func (n *Node) IsArray() bool { return n != nil && n.Raw[0] == '[' }

// Items returns an array's items or an object's members.
func (n *Node) Items() []*Node {
	if n == nil {
		return nil
	}
	return n.Children
}

// Get follows keys downward, and returns nil where one is missing.
func (n *Node) Get(keys ...string) *Node {
	if len(keys) == 0 {
		return n
	}
	for _, child := range n.Items() {
		if child.Key == keys[0] {
			return child.Get(keys[1:]...)
		}
	}
	return nil
}

// Value returns the node as a variable's value.
func (n *Node) Value() vars.Value {
	if n == nil {
		return ""
	}
	if !n.IsObject() && !n.IsArray() {
		return vars.Value(strings.TrimSpace(n.Raw))
	}
	parts := make([]string, len(n.Children))
	for i, child := range n.Children {
		parts[i] = string(child.Value())
		if n.IsObject() {
			parts[i] = string(vars.Text(child.Key)) + ":" + parts[i]
		}
	}
	if n.IsObject() {
		return vars.Value("{" + strings.Join(parts, ",") + "}")
	}
	return vars.Value("[" + strings.Join(parts, ",") + "]")
}

// Values returns an object's members.
func (n *Node) Values() vars.Values {
	values := vars.Values{}
	for _, child := range n.Items() {
		values[child.Key] = child.Value()
	}
	return values
}

// Text returns a string's content.
func (n *Node) Text() string { return n.Value().Plain() }

// Texts returns the strings of an array.
func (n *Node) Texts() []string {
	var texts []string
	for _, item := range n.Items() {
		texts = append(texts, item.Text())
	}
	return texts
}

// Bool returns a boolean, or absent.
func (n *Node) Bool(absent bool) bool {
	if n == nil {
		return absent
	}
	return n.Raw == "true"
}

// Int returns a whole number, or absent.
func (n *Node) Int(absent int) int {
	if n == nil {
		return absent
	}
	return int(gjson.Parse(n.Raw).Int())
}

// Place returns "file:line".
func (n *Node) Place() string { return n.File + ":" + strconv.Itoa(n.Line) }

// Errorf returns an error whose text follows the node's place and field name.
func (n *Node) Errorf(format string, args ...any) error {
	field := strings.TrimPrefix(n.field(), ".")
	if field == "" {
		field = "the file"
	}
	return fmt.Errorf("%s: %s %w", n.Place(), field, fmt.Errorf(format, args...))
}

func (n *Node) field() string {
	switch {
	case n.parent == nil:
		return ""
	case n.parent.IsArray():
		return n.parent.field() + "[" + n.Key + "]"
	default:
		return n.parent.field() + "." + n.Key
	}
}
