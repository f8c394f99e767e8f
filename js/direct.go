package js

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"nopy/internal/vars"
)

// leadingImport matches an import declaration at the start of a text. Its groups
// are the default binding, the namespace, the named bindings and the specifier.
var leadingImport = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^import\s+(?:([\w$]+)\s*,?\s*)?(?:\*\s*as\s+([\w$]+)|\{([\w$\s,]*)\})?\s*from\s*['"]([\w@:/-]+)['"]`)
})

// rewriteImports turns the usual manifest (imports of provided modules, code,
// one default export) into a function body with the same line numbers, at a
// fraction of esbuild's cost. It need not understand the code: any import or
// export that it leaves behind is a syntax error to goja.
func (e *Engine) rewriteImports(s *script, source string) (code string, ok bool) {
	var out strings.Builder
	out.Grow(len(source) + 256)
	for {
		rest := skipTrivia(source)
		out.WriteString(source[:len(source)-len(rest)])
		source = rest
		if !strings.HasPrefix(source, "import") {
			break
		}
		match := leadingImport().FindStringSubmatch(source)
		if match == nil {
			return "", false
		}
		id, ok := e.provided(s, match[4], filepath.Dir(s.realPath))
		if !ok {
			return "", false
		}
		for _, binding := range []string{match[1], match[2], destructure(match[3])} {
			if binding != "" {
				fmt.Fprintf(&out, "const %s=__nopy.require(%s);", binding, vars.Text(id))
			}
		}
		out.WriteString(strings.Repeat("\n", strings.Count(match[0], "\n")))
		source = source[len(match[0]):]
	}
	// With a second occurrence, one is inside a string or a comment.
	before, after, found := strings.Cut(source, "export default")
	if !found || strings.Contains(after, "export default") {
		return "", false
	}
	return out.String() + before + ";__nopy.exported=" + after, true
}

// destructure turns the `a, b as c` of an import into the pattern `{a,b:c}`.
func destructure(names string) string {
	if names == "" {
		return ""
	}
	return "{" + strings.ReplaceAll(strings.Join(strings.Fields(names), " "), " as ", ":") + "}"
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
