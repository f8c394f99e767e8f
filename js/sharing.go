package js

import (
	"slices"
	"strings"
)

// changingWords name the ways to change an object without an assignment.
var changingWords = []string{
	"++", "--", "delete", "assign", "defineProp", "__define", "freeze", "seal", "preventExtensions", "Reflect",
	"prototype", "setPrototypeOf", "__proto__", "globalThis",
	"config(", "setErrorMap", "globalRegistry", // zod's own state
}

// mayChangeObjects reports whether source could change an object that it did
// not make, such as Math or z. Only code that cannot may share a realm. It reads
// strings and comments as code, since a wrong yes only costs a realm.
func mayChangeObjects(source string) bool {
	for _, harmless := range []string{"prototype.hasOwnProperty.call", "prototype.toString.call"} {
		source = strings.ReplaceAll(source, harmless, "")
	}
	return assigns(source) || slices.ContainsFunc(changingWords, func(word string) bool { return strings.Contains(source, word) })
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
