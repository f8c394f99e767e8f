package js

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
)

// unit is one plain module, compiled with no help from esbuild and at a tenth
// of its cost. A plain module has its imports first, and exports only constants,
// functions, classes and a default, so no binding changes after it has run.
type unit struct {
	program       *goja.Program
	imports       []importDeclaration
	exports       []string
	needsOwnRealm bool
}

// importDeclaration is one import declaration.
type importDeclaration struct {
	specifier string
	names     []string
}

// leadingImport's groups are the default binding, the namespace, the named bindings and the specifier.
var leadingImport = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^import\s+(?:([\w$]+)\s*,?\s*)?(?:\*\s*as\s+([\w$]+)|\{([\w$\s,]*)\})?\s*from\s*['"]([^'"\\\n]+)['"]`)
})

// leadingExport's group is the declared name, or "" for the default export.
var leadingExport = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^export (?:default\b|(?:const|function|async function|class) ([\w$]+)[ (=])`)
})

// compileUnit rewrites a module's imports and exports, keeping its lines, and
// returns nil if it is not plain. It need not understand the code in between:
// an import or export that it leaves behind is a syntax error to goja. Only the
// main module may await at its top level.
func (e *Engine) compileUnit(path, source string, main bool) *unit {
	u := &unit{needsOwnRealm: mayChangeObjects(source)}
	var code strings.Builder
	code.Grow(len(source) + 256)
	switch {
	case main:
		code.WriteString(prologue)
	case strings.Contains(source, "await ("), strings.Contains(source, "await("):
		return nil // outside an async function this would compile, as a call
	default:
		code.WriteString(strings.Replace(prologue, "async ", "", 1))
	}
	starts := u.rewriteExports(&code, u.rewriteImports(&code, source))
	code.WriteString(epilogue)
	tree, err := parseProgram(scriptName+path, code.String())
	if err != nil || !areStatements(tree, starts) {
		return nil
	}
	e.origins.instrument(tree)
	if u.program, err = goja.CompileAST(tree, false); err != nil {
		return nil
	}
	return u
}

// rewriteImports writes the imports that start source, and returns what follows them.
func (u *unit) rewriteImports(code *strings.Builder, source string) string {
	for {
		rest := skipTrivia(source)
		if !strings.HasPrefix(rest, "import") {
			return source
		}
		match := leadingImport().FindStringSubmatch(rest)
		if match == nil {
			return source
		}
		bindings := strings.Split(match[3], ",")
		if match[1] != "" {
			bindings = append(bindings, "default as "+match[1])
		}
		var names, pattern []string
		for _, binding := range bindings {
			if words := strings.Fields(binding); len(words) > 0 {
				names = append(names, words[0])
				pattern = append(pattern, strings.Replace(strings.Join(words, " "), " as ", ":", 1))
			}
		}
		code.WriteString(source[:len(source)-len(rest)])
		fmt.Fprintf(code, "const {%s}=__nopy.require(%d);", strings.Join(pattern, ","), len(u.imports))
		if match[2] != "" {
			fmt.Fprintf(code, "const %s=__nopy.require(%d);", match[2], len(u.imports))
		}
		code.WriteString(strings.Repeat("\n", strings.Count(match[0], "\n")))
		u.imports = append(u.imports, importDeclaration{match[4], names})
		source = rest[len(match[0]):]
	}
}

// rewriteExports writes the body, and returns where each rewritten export starts.
func (u *unit) rewriteExports(code *strings.Builder, source string) (starts []int) {
	locals := map[string]string{}
	for line := range strings.Lines(source) {
		var match []string
		if strings.HasPrefix(line, "export ") {
			match = leadingExport().FindStringSubmatch(line)
		}
		if match != nil {
			code.WriteByte(';')
			starts = append(starts, code.Len())
			if name := match[1]; name != "" {
				locals[name] = name
				line = strings.TrimPrefix(line, "export ")
			} else {
				locals["default"] = "__nopy_default"
				line = "const __nopy_default=" + line[len(match[0]):] // a second one does not compile
			}
		}
		code.WriteString(line)
	}
	u.exports = slices.Sorted(maps.Keys(locals)) // the order of a namespace's keys
	for _, name := range u.exports {
		fmt.Fprintf(code, "\n;__nopy.exports.%s=%s", name, locals[name])
	}
	return starts
}

// areStatements confirms that each rewritten export declares one name at the top
// level, and so was not a line of a template or a comment.
func areStatements(tree *ast.Program, starts []int) bool {
	function, ok := tree.Body[0].(*ast.ExpressionStatement).Expression.(*ast.FunctionLiteral)
	if !ok || len(tree.Body) > 1 {
		return false
	}
	found := 0
	for _, statement := range function.Body.List {
		if mayReturn(statement) {
			return false
		}
		if slices.Contains(starts, int(statement.Idx0())-tree.File.Base()) {
			if constants, ok := statement.(*ast.LexicalDeclaration); ok && !isPlainConstant(constants, tree) {
				return false
			}
			found++
		}
	}
	return found == len(starts)
}

// mayReturn is true of a statement that could hold a return, which a function allows and a module does not.
func mayReturn(statement ast.Statement) bool {
	switch statement.(type) {
	case *ast.LexicalDeclaration, *ast.VariableStatement, *ast.FunctionDeclaration, *ast.ClassDeclaration,
		*ast.ExpressionStatement, *ast.ThrowStatement, *ast.EmptyStatement:
		return false
	}
	return true
}

// isPlainConstant refuses `a = 1, b = 2`, and a default export of a function or
// a class: as a declaration it has other rules for its name and for where it ends.
func isPlainConstant(constants *ast.LexicalDeclaration, tree *ast.Program) bool {
	value := tree.File.Source()[int(constants.Idx0())-tree.File.Base():]
	value, isDefault := strings.CutPrefix(value, "const __nopy_default=")
	value = skipTrivia(value)
	declares := isDefault && (strings.HasPrefix(value, "function") || strings.HasPrefix(value, "class") || strings.HasPrefix(value, "async"))
	return len(constants.List) == 1 && !declares
}

// skipTrivia drops the white space, semicolons and comments that start source.
func skipTrivia(source string) string {
	for {
		source = strings.TrimLeft(source, " \t\r\n;")
		end := -1
		if strings.HasPrefix(source, "//") {
			end = strings.IndexAny(source, "\r\n\u2028\u2029")
		} else if strings.HasPrefix(source, "/*") {
			if length := strings.Index(source[2:], "*/"); length >= 0 {
				end = length + len("/**/")
			}
		}
		if end < 0 {
			return source
		}
		source = source[end:]
	}
}
