package js

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/file"
)

// A value does not know where it was written. So after a mistake the file is evaluated once more, with each object
// and array literal passed through a function that notes its place. A sound file pays nothing for that.

// noteLiteral is the global name of that function.
const noteLiteral = "__nopy_literal"

// origins ties the values of one evaluation to the literals that made them.
type origins struct {
	literals []literal
	madeBy   map[*goja.Object]literal
}

// literal holds the place of an object or an array, and those of its members by key or index.
type literal struct {
	place
	members map[string]place
}

// placesOf returns the places on the way from a file's default export to one of its fields, the innermost first.
func (e *Engine) placesOf(path string, wanted fieldPath) []place {
	scratch := e.scratch()
	scratch.origins = &origins{madeBy: map[*goja.Object]literal{}}
	source, err := scratch.compile(path)
	if err != nil {
		return nil
	}
	r := scratch.newRealm(nil)
	check(r.vm.Set(noteLiteral, scratch.origins.note))
	var places []place
	if newInstance(r, source).evaluate(e.limit, func(exported goja.Value) { places = scratch.origins.along(exported, wanted) }) != nil {
		return nil
	}
	return places
}

func (o *origins) note(value *goja.Object, number int) *goja.Object {
	o.madeBy[value] = o.literals[number]
	return value
}

// along returns the places on the way to a field. It skips what no literal contains, such as a member that came from a spread.
func (o *origins) along(value goja.Value, keys fieldPath) (places []place) {
	for depth := 0; ; depth++ {
		object, _ := value.(*goja.Object)
		made, isLiteral := o.madeBy[object]
		if isLiteral {
			places = append(places, made.place)
		}
		if depth == len(keys) {
			break
		}
		if member, isWritten := made.members[keys[depth]]; isWritten {
			places = append(places, member)
		}
		value = property(value, keys[depth])
	}
	slices.Reverse(places)
	return places
}

// instrument has each literal of a program noted. On nil it does nothing.
func (o *origins) instrument(tree *ast.Program) {
	if o != nil {
		o.wrapLiterals(reflect.ValueOf(tree.Body), tree.File, map[any]bool{})
	}
}

// wrapLiterals goes by reflection, since goja has no walker for its syntax tree. The tree lists some nodes twice.
func (o *origins) wrapLiterals(node reflect.Value, source *file.File, seen map[any]bool) {
	switch kind := node.Kind(); {
	case kind == reflect.Slice:
		for i := range node.Len() {
			o.wrapLiterals(node.Index(i), source, seen)
		}
	case kind == reflect.Struct:
		for _, member := range node.Fields() {
			o.wrapLiterals(member, source, seen)
		}
	case kind == reflect.Pointer && !node.IsNil() && !seen[node.Interface()]:
		seen[node.Interface()] = true
		o.wrapLiterals(node.Elem(), source, seen)
	case kind == reflect.Interface && !node.IsNil():
		made, isLiteral := readLiteral(node.Interface(), source)
		o.wrapLiterals(node.Elem(), source, seen)
		if isLiteral {
			node.Set(reflect.ValueOf(o.noting(node.Interface().(ast.Expression), made)))
		}
	}
}

func (o *origins) noting(expression ast.Expression, made literal) ast.Expression {
	start, number := expression.Idx0(), int64(len(o.literals))
	o.literals = append(o.literals, made)
	return &ast.CallExpression{
		Callee:          &ast.Identifier{Name: noteLiteral, Idx: start},
		ArgumentList:    []ast.Expression{expression, &ast.NumberLiteral{Idx: start, Value: number}},
		LeftParenthesis: start, RightParenthesis: start,
	}
}

func readLiteral(node any, source *file.File) (made literal, isLiteral bool) {
	placeOf := func(node ast.Node) place {
		at := source.Position(int(node.Idx0()) - source.Base())
		return place{strings.TrimPrefix(at.Filename, scriptName), at.Line, at.Column}
	}
	switch typed := node.(type) {
	case *ast.ObjectLiteral:
		made = literal{placeOf(typed), map[string]place{}}
		for _, member := range typed.Value {
			if key, isWritten := keyOf(member); isWritten {
				made.members[key] = placeOf(member)
			}
		}
	case *ast.ArrayLiteral:
		made = literal{placeOf(typed), map[string]place{}}
		for index, member := range typed.Value {
			if _, isSpread := member.(*ast.SpreadElement); isSpread {
				break // the later members have other indices
			}
			if member != nil {
				made.members[strconv.Itoa(index)] = placeOf(member)
			}
		}
	}
	return made, made.members != nil
}

func keyOf(member ast.Property) (key string, isWritten bool) {
	switch typed := member.(type) {
	case *ast.PropertyShort:
		return typed.Name.Name.String(), true
	case *ast.PropertyKeyed:
		if name, isName := typed.Key.(*ast.StringLiteral); isName {
			return name.Value.String(), true
		}
	}
	return "", false
}
