package prompt

import (
	"cmp"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"charm.land/huh/v2"
	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"nopy/internal/display"
	"nopy/model/secret"
)

// caption is the text around a control. It may be anyone's, and is escaped when drawn.
type caption struct {
	title       string
	description string
	notes       []string
}

// frame draws the caption above a field, and gives up the description first when lines are short.
func (c caption) frame(field string, width, height int) string {
	width -= frameWidth
	lines := []string{styles().Focused.NoteTitle.Render(clip(display.Line(c.title), width, 2))}
	room := height - lipgloss.Height(lines[0]) - len(c.notes) - lipgloss.Height(field)
	if c.description != "" && room > 0 {
		lines = append(lines, clip(display.Line(c.description), width, min(room, 6)))
	}
	for _, note := range c.notes {
		lines = append(lines, faint(ansi.Truncate(display.Line(note), width, "…")))
	}
	bar := lipgloss.NewStyle().Border(lipgloss.ThickBorder(), false, false, false, true).BorderForeground(lipgloss.Cyan)
	return bar.PaddingLeft(1).Render(strings.Join(append(lines, field), "\n"))
}

const frameWidth = 2

func (c caption) beside(answer string) string {
	return display.Line(c.title) + faint(": ") + display.Line(answer)
}

// huh's input turns line breaks and tabs into spaces, so it holds their pictures instead.
var (
	toPictures   = strings.NewReplacer("\n", "␊", "\t", "␉", "\r", "␍")
	fromPictures = strings.NewReplacer("␊", "\n", "␉", "\t", "␍", "\r")
	// Terminals paste each line break as a carriage return.
	toLineFeeds = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

// editable reports whether an input can show text and give it back unharmed.
func editable(text string) bool {
	held := toPictures.Replace(text)
	return display.Line(held) == held && fromPictures.Replace(held) == text && !strings.ContainsRune(text, '\uFFFD')
}

// input takes a line of text.
type input struct {
	caption
	field    *huh.Input
	held     string
	blank    string // stands for an empty answer in the summary
	hidden   bool
	width    int
	validate func(text string) error
}

func newInput(c caption, text string, validate func(string) error) *input {
	in := &input{caption: c, held: toPictures.Replace(text), validate: validate}
	in.field = focused(huh.NewInput().Value(&in.held))
	return in
}

func (in *input) hide() *input {
	in.hidden = true
	in.field.EchoMode(huh.EchoModePassword)
	return in
}

func (in *input) text() string { return fromPictures.Replace(in.held) }

func (in *input) handle(msg tea.Msg) {
	if paste, ok := msg.(tea.PasteMsg); ok {
		text := toLineFeeds.Replace(paste.Content)
		// A single line is often copied with its end; a private key needs its last one.
		if strings.Count(text, "\n") == 1 {
			text = strings.TrimSuffix(text, "\n")
		}
		msg = tea.PasteMsg{Content: toPictures.Replace(text)}
	}
	in.field.Update(msg)
}

func (in *input) check() error { return in.validate(in.text()) }

func (in *input) line(width int) string {
	if width != in.width {
		in.width = width
		in.field.WithWidth(width)
		// Only a move of the cursor makes the field scroll to its new width.
		in.field.Update(tea.KeyPressMsg{Code: tea.KeyEnd})
	}
	return in.field.View()
}

func (in *input) view(width, height int) string {
	return in.frame(in.line(width-frameWidth), width, height)
}

func (in *input) summary() string {
	if in.hidden && in.held != "" {
		return in.beside(secret.Mask)
	}
	return in.beside(cmp.Or(in.held, in.blank))
}

func (in *input) keys(enter string) []string {
	if in.held == "" {
		return []string{enter}
	}
	return []string{"ctrl+u clear", enter}
}

func anything(string) error { return nil }

// menu takes one of a few options.
type menu[T comparable] struct {
	caption
	field    *huh.Select[T]
	options  []huh.Option[T]
	value    T
	validate func(T) error
}

func newMenu[T comparable](c caption, options []huh.Option[T], value T, validate func(T) error) *menu[T] {
	m := &menu[T]{caption: c, options: options, value: value, validate: validate}
	m.field = focused(huh.NewSelect[T]().Value(&m.value).Options(options...))
	return m
}

func (m *menu[T]) handle(msg tea.Msg) { m.field.Update(msg) }

func (m *menu[T]) check() error { return m.validate(m.value) }

func (m *menu[T]) view(width, height int) string {
	m.field.WithWidth(width - frameWidth).View() // it cannot scroll to its value before it has been drawn
	m.field.WithHeight(max(min(len(m.options), height/2), 1))
	return m.frame(m.field.View(), width, height)
}

func (m *menu[T]) summary() string {
	return m.beside(m.options[slices.IndexFunc(m.options, func(o huh.Option[T]) bool { return o.Value == m.value })].Key)
}

func (*menu[T]) keys(enter string) []string { return []string{"↑/↓ choose", enter} }

// toggle takes yes or no.
type toggle struct {
	caption
	field    *huh.Confirm
	value    bool
	validate func(bool) error
}

func newToggle(c caption, value bool, validate func(bool) error) *toggle {
	t := &toggle{caption: c, value: value, validate: validate}
	t.field = focused(huh.NewConfirm().Value(&t.value).Inline(true).WithButtonAlignment(lipgloss.Left))
	return t
}

func (t *toggle) handle(msg tea.Msg) { t.field.Update(msg) }

func (t *toggle) check() error { return t.validate(t.value) }

func (t *toggle) view(width, height int) string { return t.frame(t.field.View(), width, height) }

func (t *toggle) summary() string { return t.beside(t.field.String()) }

func (*toggle) keys(enter string) []string { return []string{"y/n or ←/→ choose", enter} }
