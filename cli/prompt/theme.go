package prompt

import (
	"sync"

	"charm.land/huh/v2"
	"charm.land/lipgloss/v2"
)

// styles keeps to the terminal's own palette, which suits any background
// without asking for it, and marks every state in text too, for NO_COLOR.
// It is built once: huh asks for it for each line it draws.
var styles = sync.OnceValue(func() *huh.Styles {
	plain := lipgloss.NewStyle()
	accent := plain.Foreground(lipgloss.Cyan)
	marked := func(style lipgloss.Style, mark string) lipgloss.Style {
		return style.MarginRight(3).Transform(func(label string) string { return mark + label })
	}
	s := huh.ThemeBase(true)
	s.Group.Title = plain.Bold(true)
	s.Focused.Base = plain
	s.Focused.NoteTitle = accent.Bold(true)
	s.Focused.ErrorMessage = plain.Foreground(lipgloss.Red)
	s.Focused.SelectSelector = accent.SetString("> ")
	s.Focused.MultiSelectSelector = accent.SetString("> ")
	s.Focused.SelectedOption = accent
	s.Focused.SelectedPrefix = accent.SetString("[x] ")
	s.Focused.TextInput.Prompt = accent
	s.Focused.FocusedButton = marked(accent.Bold(true), "(•) ")
	s.Focused.BlurredButton = marked(plain, "( ) ")
	return s
})

func faint(line string) string { return lipgloss.NewStyle().Faint(true).Render(line) }

// focused readies a huh field to be driven by a page.
func focused[F huh.Field](field F) F {
	keys := huh.NewDefaultKeyMap()
	keys.Select.Filter.Unbind()
	keys.Select.GotoBottom.Unbind() // it moves the highlight, but not the value
	keys.Select.HalfPageUp.SetKeys("pgup")
	keys.Select.HalfPageDown.SetKeys("pgdown")
	keys.MultiSelect.HalfPageUp.SetKeys("pgup")
	keys.MultiSelect.HalfPageDown.SetKeys("pgdown")
	field.WithKeyMap(keys).WithTheme(huh.ThemeFunc(func(bool) *huh.Styles { return styles() })).Focus()
	return field
}
