package js

import (
	"slices"
	"strings"
)

// mutatingWords name the ways to change an object without an assignment.
var mutatingWords = []string{
	"++", "--", "delete", "assign", "defineProp", "__define", "freeze", "seal", "preventExtensions", "Reflect",
	"prototype", "setPrototypeOf", "__proto__", "globalThis", "eval", "Function", "constructor",
	"config(", "setErrorMap", "globalRegistry", // zod's own state
}

// mayChangeObjects reports whether source could change an object that it did
// not make, such as Math or z. Only code that cannot may share a realm. It errs
// on the side of yes, which only costs time.
func mayChangeObjects(source string) bool {
	var code strings.Builder
	for line := range strings.Lines(source) {
		writeCode(&code, line)
	}
	source = code.String()
	for _, harmless := range []string{"prototype.hasOwnProperty.call", "prototype.toString.call"} {
		source = strings.ReplaceAll(source, harmless, "")
	}
	return assigns(source) || slices.ContainsFunc(mutatingWords, func(word string) bool { return strings.Contains(source, word) })
}

// writeCode leaves out a line's strings and its comment, up to the first thing
// that needs a parser: a slash, or the edge of a template or a block comment.
func writeCode(code *strings.Builder, line string) {
	for {
		start := strings.IndexAny(line, `'"/`)
		if start < 0 {
			break
		}
		end := len(line)
		if !strings.HasPrefix(line[start:], "//") {
			length := strings.IndexByte(line[start+1:], line[start])
			if length < 0 || line[start] == '/' {
				break
			}
			end = start + length + 2
		}
		if passed := strings.TrimRight(line[:end], "\r\n"); strings.ContainsAny(passed, "`\\\r") || strings.Contains(passed, "${") || strings.Contains(passed, "*/") {
			break
		}
		code.WriteString(line[:start] + "''")
		line = line[end:]
	}
	code.WriteString(line)
}

// assigns looks for an equals sign that is not part of an arrow, a comparison or a declaration.
func assigns(source string) bool {
	for {
		before, after, found := strings.Cut(source, "=")
		if !found {
			return false
		}
		source = strings.TrimLeft(after, "=")
		if len(source) == len(after) && !strings.HasPrefix(after, ">") && !endsInComparison(before) && !endsInDeclaration(before) {
			return true
		}
	}
}

func endsInComparison(code string) bool {
	operator := code[len(strings.TrimRight(code, "<>!")):]
	return len(operator) == 1
}

// endsInDeclaration accepts `const name` and `const { some, names }`.
func endsInDeclaration(code string) bool {
	const nameLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$"
	code = strings.TrimRight(code, " ")
	if names, isPattern := strings.CutSuffix(code, "}"); isPattern {
		code = strings.TrimSuffix(strings.TrimRight(names, nameLetters+", "), "{")
	} else {
		code = strings.TrimRight(code, nameLetters)
	}
	return strings.HasSuffix(code, "const ") || strings.HasSuffix(code, "let ")
}
