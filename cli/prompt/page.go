package prompt

import (
	"fmt"
	"strings"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"nopy/internal/display"
)

// A control is one thing that a page asks.
type control interface {
	// handle takes a key press or a paste.
	handle(tea.Msg)
	// check says why the present answer will not do.
	check() error
	// view draws the control while it has the focus, in at most height lines.
	view(width, height int) string
	// summary is the line that stands for it while another has the focus.
	summary() string
	// keys names what can be pressed; enter is what the page would say of Enter.
	keys(enter string) []string
}

type state int

const (
	asking state = iota
	answered
	cancelled
)

type cancelMsg struct{}

// page moves the focus from control to control. huh.Form does that through
// asynchronous commands, so that keys typed ahead land in the field before.
type page struct {
	title         string
	controls      []control
	focus         int
	problem       error
	state         state
	width, height int
}

func newPage(title string, controls []control) *page {
	return &page{title: display.Line(title), controls: controls}
}

// Init implements tea.Model.
func (*page) Init() tea.Cmd { return nil }

// Update implements tea.Model.
func (p *page) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	if p.state != asking {
		return p, nil
	}
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		p.width, p.height = msg.Width, msg.Height
	case cancelMsg:
		p.state = cancelled
	case tea.PasteMsg:
		p.problem = nil
		p.controls[p.focus].handle(msg)
	case tea.KeyPressMsg:
		p.problem = nil
		p.press(msg)
	}
	if p.state != asking {
		return p, tea.Quit
	}
	return p, nil
}

func (p *page) press(key tea.KeyPressMsg) {
	switch key.String() {
	case "esc", "alt+esc", "ctrl+c":
		p.state = cancelled
	case "enter", "ctrl+j": // typed before the page opened, Enter arrives as a line feed
		p.advance()
	case "tab":
		if !p.onLast() {
			p.advance()
		}
	case "shift+tab":
		p.focus = max(p.focus-1, 0)
	default:
		p.controls[p.focus].handle(key)
	}
}

func (p *page) onLast() bool { return p.focus == len(p.controls)-1 }

func (p *page) advance() {
	p.problem = p.controls[p.focus].check()
	switch {
	case p.problem != nil:
	case p.onLast():
		p.state = answered
	default:
		p.focus++
	}
}

// View implements tea.Model.
func (p *page) View() tea.View {
	if p.state != asking || p.width == 0 {
		return tea.NewView("")
	}
	header := p.header()
	footer := p.footer()
	room := max(p.height-1-len(header)-len(footer), 1)
	lines := append(append(header, p.body(room)...), footer...)
	for i, line := range lines {
		lines[i] = ansi.Truncate(line, p.width, "…")
	}
	return tea.NewView(strings.Join(lines, "\n"))
}

func (p *page) header() []string {
	if p.title == "" {
		return nil
	}
	position := fmt.Sprintf(" (%d of %d)", p.focus+1, len(p.controls))
	if len(p.controls) == 1 {
		position = ""
	}
	return []string{styles().Group.Title.Render(ansi.Truncate(p.title, p.width-len(position), "…")) + faint(position)}
}

// body is the focused control amid as many of its neighbours as fit.
func (p *page) body(room int) []string {
	var problem []string
	if p.problem != nil {
		text := styles().Focused.ErrorMessage.Render(clip(display.Block(p.problem.Error()), p.width-2, 3))
		problem = strings.Split(lipgloss.JoinHorizontal(lipgloss.Top, "! ", text), "\n")
	}
	lines := append(strings.Split(p.controls[p.focus].view(p.width, room-len(problem)), "\n"), problem...)
	spare := max(room-len(lines), 0)
	below := min(len(p.controls)-1-p.focus, max(spare/2, spare-p.focus))
	above := min(p.focus, spare-below)
	return append(append(summaries(p.controls[p.focus-above:p.focus]), lines...),
		summaries(p.controls[p.focus+1:p.focus+1+below])...)
}

func summaries(controls []control) []string {
	lines := make([]string, len(controls))
	for i, c := range controls {
		lines[i] = "  " + c.summary()
	}
	return lines
}

func (p *page) footer() []string {
	enter := "enter next"
	if p.onLast() {
		enter = "enter done"
	}
	keys := p.controls[p.focus].keys(enter)
	if p.focus > 0 {
		keys = append(keys, "shift+tab back")
	}
	lines := strings.Split(clip(strings.Join(append(keys, "esc cancel"), " · "), p.width, 2), "\n")
	for i, line := range lines {
		lines[i] = faint(line)
	}
	return append([]string{""}, lines...)
}

// clip wraps text, and cuts it off after some lines.
func clip(text string, width, height int) string {
	lines := strings.Split(ansi.Wrap(text, max(width, 1), ""), "\n")
	height = max(height, 1)
	if len(lines) > height {
		lines = append(lines[:height-1], ansi.Truncate(lines[height-1], width-1, "")+"…")
	}
	return strings.Join(lines, "\n")
}
