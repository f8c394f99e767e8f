package js

import (
	"regexp"
	"strings"
	"sync"

	"github.com/dop251/goja/ast"
)

// esbuild turns each top-level const, let and class into a var, and has no
// option against it. A constant that is read before its line would then be
// undefined, and so a wrong value, where the language makes it an error.

var declaration = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b(const|let|class|var)\s+([\w$]+)`) })

func (s *script) noteDeclarations(source string) {
	if s.lexical == nil {
		s.lexical = map[string]bool{}
	}
	for _, match := range declaration().FindAllStringSubmatch(source, -1) {
		soFar, seen := s.lexical[match[2]]
		s.lexical[match[2]] = match[1] != "var" && (soFar || !seen)
	}
}

// restoreLet declares the lexical names of a bundle with let.
func restoreLet(bundle string, lexical map[string]bool) string {
	tree, err := parseProgram(scriptName, bundle)
	if err != nil {
		return bundle // compiling it tells why
	}
	restored := []byte(bundle)
	for _, statement := range tree.Body[0].(*ast.ExpressionStatement).Expression.(*ast.FunctionLiteral).Body.List {
		variables, ok := statement.(*ast.VariableStatement)
		if !ok || variables.List[0].Initializer == nil {
			continue
		}
		// esbuild numbers a name that two files declare.
		if name, ok := variables.List[0].Target.(*ast.Identifier); ok && (lexical[name.Name.String()] || lexical[strings.TrimRight(name.Name.String(), "0123456789")]) {
			copy(restored[int(variables.Idx0())-tree.File.Base():], "let")
		}
	}
	return string(restored)
}
