// Package report renders plans, catalogues, progress and results. Whatever came
// from a user passes through a Printer, which masks secrets and keeps control
// characters from the terminal.
package report

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf16"

	"github.com/fatih/color"

	"nopy/internal/display"
	"nopy/model/plan"
	"nopy/model/secret"
	"nopy/model/vars"
)

// Printer writes to one stream. Its methods return no errors: give it a writer that remembers its own.
type Printer struct {
	Out    io.Writer
	Masker *secret.Masker
	Colour bool
	// Quiet leaves out the lines that only tell of progress.
	Quiet bool
}

// Linef writes a line that holds none but safe text.
func (p Printer) Linef(format string, args ...any) { fmt.Fprintf(p.Out, format+"\n", args...) }

func (p Printer) paint(attribute color.Attribute, text string) string {
	if !p.Colour || text == "" {
		return text
	}
	brush := color.New(attribute)
	brush.EnableColor()
	return brush.Sprint(text)
}

func (p Printer) bold(name string) string  { return p.paint(color.Bold, display.Line(name)) }
func (p Printer) faint(text string) string { return p.paint(color.Faint, display.Line(text)) }

// safe returns one line of text that may hold a secret.
func (p Printer) safe(text string) string { return display.Line(p.Masker.Text(text)) }

// shown returns a value as it may be seen.
func (p Printer) shown(value vars.Value, isSecret bool) vars.Value {
	switch {
	case value == "" || value == vars.Null:
		return value
	case isSecret:
		return vars.Text(secret.Mask)
	case p.Masker.Holds(value, 1):
		return vars.Text(p.Masker.Text(value.Plain()))
	default:
		return value
	}
}

// spelled returns a value as JSON, and a secret as bare asterisks.
func (p Printer) spelled(value vars.Value, isSecret bool) string {
	value = p.shown(value, isSecret)
	if value == vars.Text(secret.Mask) {
		return secret.Mask
	}
	if value == vars.Unknown {
		return "(not known yet)"
	}
	if references, err := value.References(); references != nil && err == nil {
		value = value.Substitute(func(reference vars.Reference) vars.Value { return vars.Text("${" + reference.String() + "}") })
	}
	return escapeJSON(string(value))
}

func (p Printer) assignment(variable plan.Variable) string {
	if variable.Awaited {
		return variable.Key + "=" + p.spelled(variable.Input, p.Masker.Holds(variable.Input, 1))
	}
	return variable.Key + "=" + p.spelled(variable.Value, variable.Secret)
}

func (p Printer) variables(step *plan.Step) vars.Values {
	values := vars.Values{}
	for _, variable := range step.Variables {
		values[variable.Key] = p.shown(variable.Value, variable.Secret && !isUnset(variable))
		if variable.Awaited {
			values[variable.Key] = p.shown(variable.Input, false)
		}
	}
	return values
}

// escapeJSON escapes the characters that JSON allows in a string and a terminal would act on.
func escapeJSON(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r > '~' }) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if r <= '~' || display.Line(string(r)) == string(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.Encode([]rune{r}) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

// JSON writes one document, whose secrets the caller has masked.
func (p Printer) JSON(document any) { p.Linef("%s", encodeJSON(document, "")) }

func encodeJSON(value any, margin string) string { return escapeJSON(vars.Indented(value, margin)) }

// listJSON writes a member of a document, one item at a time: a fleet's values need not fit in memory at once.
func listJSON[T any](p Printer, name string, list []T, item func(T) any) {
	fmt.Fprintf(p.Out, "  %q: [", name)
	separator := ""
	for _, entry := range list {
		fmt.Fprintf(p.Out, "%s\n    %s", separator, encodeJSON(item(entry), "    "))
		separator = ","
	}
	fmt.Fprint(p.Out, "\n  ]")
}

// ErrorJSON writes the document for an error.
func (p Printer) ErrorJSON(err error) {
	p.JSON(struct {
		Success bool   `json:"success"`
		Error   string `json:"error"`
	}{false, p.Masker.Text(err.Error())})
}

// table writes rows in columns. The first column is bold, and the last is not padded.
func (p Printer) table(indent string, rows [][]string) {
	const widest = 60 // a longer cell pushes only its own row out of line
	var widths []int
	for _, row := range rows {
		for i := range row {
			row[i] = display.Line(row[i])
			if i == len(widths) {
				widths = append(widths, 0)
			}
			if width := len([]rune(row[i])); width <= widest {
				widths[i] = max(widths[i], width)
			}
		}
	}
	for _, row := range rows {
		line := indent
		for i, cell := range row {
			padding := strings.Repeat(" ", 2+max(0, widths[i]-len([]rune(cell))))
			if i == 0 {
				cell = p.paint(color.Bold, cell)
			}
			line += cell + padding
		}
		_, _ = io.WriteString(p.Out, strings.TrimRight(line, " ")+"\n")
	}
}

// Count returns a number with its noun.
func Count(number int, noun string) string {
	if number == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", number, noun)
}

func shorten(text string, limit int) string {
	if len(text) > limit {
		if runes := []rune(text); len(runes) > limit {
			return string(runes[:limit-1]) + "…"
		}
	}
	return text
}
