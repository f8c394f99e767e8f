package prompt

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"

	"nopy/model/vars"
)

var styling = regexp.MustCompile(`\x1b\[[\d;]*m`)

// screen checks that a page fits 80x24, shows every wanted text and no control character.
func screen(t *testing.T, p *page, want ...string) string {
	t.Helper()
	p.Update(tea.WindowSizeMsg{Width: 80, Height: 24})
	text := styling.ReplaceAllString(p.View().Content, "")
	if width, height := lipgloss.Size(text); width > 80 || height > 24 || strings.ContainsAny(text, "\x1b\a\r\t\u202e") {
		t.Fatalf("a page of %dx%d: %q", width, height, text)
	}
	for _, w := range append(want, "esc cancel") {
		if !strings.Contains(text, w) {
			t.Fatalf("no %q in\n%s", w, text)
		}
	}
	return text
}

func formPage(title string, questions ...vars.Question) *page {
	var controls []control
	for _, q := range questions {
		c, _ := question{q}.control()
		controls = append(controls, c)
	}
	return newPage(title, controls)
}

func TestHighlightStaysInViewAmong200Cubes(t *testing.T) {
	var rows []row
	for _, c := range catalogue(200) {
		rows = append(rows, row{c.ID, strings.Repeat(c.Name, 9), c.Source})
	}
	p := newPage("", []control{newPicker("Which cubes?", rows, nil)})
	for _, r := range rows {
		screen(t, p, "> [ ] "+r[0], r[2], "space tick")
		p.Update(tea.KeyPressMsg{Code: tea.KeyDown})
	}
}

func TestFocusStaysInViewInALongForm(t *testing.T) {
	var many []vars.Value
	for i := range 40 {
		many = append(many, vars.Value(fmt.Sprint(i)))
	}
	var questions []vars.Question
	for i := range 30 {
		q := ask(fmt.Sprintf("KEY_%02d", i), vars.Number, "39")
		q.Description = strings.Repeat("Many words. ", 10*i)
		if i%2 == 0 {
			q.Choices = many
		}
		questions = append(questions, q)
	}
	p := formPage("Shop", questions...)
	for i, q := range questions {
		screen(t, p, fmt.Sprintf("Shop (%d of 30)", i+1), "┃ "+q.Key, "now 39 (default)", "> 39")
		p.Update(tea.KeyPressMsg{Code: tea.KeyEnter})
	}
}

func TestSecretsNeverShow(t *testing.T) {
	p := formPage("Shop", asSecret(oneOf(ask("A", vars.String, `"hunter2"`), `"hunter2"`)), asSecret(ask("B", vars.String, "")))
	shown := screen(t, p, "leave it empty to keep", "now ******** (default)")
	for _, msg := range []tea.Msg{tea.PasteMsg{Content: "hunter3"}, tea.KeyPressMsg{Code: tea.KeyEnter}} {
		p.Update(msg)
		shown += screen(t, p)
	}
	if strings.Contains(shown, "hunter") {
		t.Fatal(shown)
	}
}

func TestEscapesStayText(t *testing.T) {
	const odd, spelled = "\x1b[2J\a\u202e", `\x1b[2J\a\u202e`
	text, choice := ask(odd, vars.String, vars.Text(odd)), oneOf(ask(odd, vars.String, vars.Text(odd)), vars.Text(odd))
	text.Description, text.Origin = odd, odd
	choice.Validate = func(text string) error { return fmt.Errorf("not %s", text) }
	p := formPage(odd, text, choice)
	for range 3 {
		screen(t, p, spelled)
		p.Update(tea.KeyPressMsg{Code: tea.KeyEnter})
	}
	screen(t, p, "not "+spelled)

	p = newPage("", []control{newPicker("Which cubes?", []row{{odd, odd, odd}}, nil)})
	p.Update(tea.KeyPressMsg{Code: tea.KeySpace})
	screen(t, p, "1 ticked: "+spelled)
}

func TestALongSourceShowsItsEnd(t *testing.T) {
	rows := []row{{"app", strings.Repeat("name ", 20), "/home/ann/projects/infrastructure/shop/cubes"}}
	screen(t, newPage("", []control{newPicker("Which cubes?", rows, nil)}), "/shop/cubes")
}
