package prompt

import (
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"charm.land/huh/v2"
	"github.com/charmbracelet/x/ansi"

	"nopy/internal/display"
)

// huh draws every option at each key press, so a longer list has to be narrowed first.
const maxListed = 500

// row is one line of a picker. Its first column identifies it.
type row []string

// picker takes several rows of a list that narrows as the person types.
type picker struct {
	title   string
	rows    []row
	labels  []string
	filter  *input
	list    *huh.MultiSelect[int]
	matches []int
	// ticked holds row numbers in the order of ticking, whatever the filter shows.
	ticked []int
	// unticked is set while the highlight rests on a row whose tick was just taken away.
	unticked bool
	// ifEmpty is the objection to choosing nothing, if there is one.
	ifEmpty error
}

func newPicker(title string, rows []row, ifEmpty error) *picker {
	p := &picker{title: title, rows: rows, labels: align(rows), ifEmpty: ifEmpty, filter: newInput(caption{}, "", anything)}
	p.filter.field.Prompt("Type to filter: ")
	p.narrow()
	return p
}

// align lays rows out in columns that fit 80 cells. It never shortens the first column.
func align(rows []row) []string {
	const pathWidth = 22
	limits := []int{26, 30}
	widths := make([]int, len(limits))
	for _, r := range rows {
		for i, cell := range r[:len(r)-1] {
			widths[i] = min(max(widths[i], ansi.StringWidth(display.Line(cell))), limits[i])
		}
	}
	labels := make([]string, len(rows))
	for n, r := range rows {
		for i, cell := range r {
			cell = display.Line(cell)
			if i < len(r)-1 {
				if i > 0 {
					cell = ansi.Truncate(cell, widths[i], "…")
				}
				cell += strings.Repeat(" ", max(widths[i]-ansi.StringWidth(cell), 0)+2)
			} else if excess := ansi.StringWidth(cell) - pathWidth; i > 0 && excess > 0 && strings.HasPrefix(cell, "/") {
				cell = ansi.TruncateLeft(cell, excess+1, "…") // paths differ at their ends
			}
			labels[n] += cell
		}
	}
	return labels
}

// narrow lists the rows that hold the filter: an exact id first, then ids, then the other columns.
func (p *picker) narrow() {
	// Many programs open their filter with a slash.
	wanted := strings.ToLower(strings.TrimPrefix(p.filter.text(), "/"))
	var exact, byID, byRest []int
	for n, r := range p.rows {
		switch id := strings.ToLower(r[0]); {
		case id == wanted:
			exact = append(exact, n)
		case strings.Contains(id, wanted):
			byID = append(byID, n)
		case strings.Contains(strings.ToLower(strings.Join(r[1:], " ")), wanted):
			byRest = append(byRest, n)
		}
	}
	p.matches = slices.Concat(exact, byID, byRest)
	var options []huh.Option[int]
	for _, n := range p.matches[:min(len(p.matches), maxListed)] {
		options = append(options, huh.NewOption(p.labels[n], n))
	}
	ticked := slices.Clone(p.ticked)
	p.list = focused(huh.NewMultiSelect[int]().Filterable(false).Options(options...).Value(&ticked))
}

func (p *picker) handle(msg tea.Msg) {
	p.unticked = false
	key, _ := msg.(tea.KeyPressMsg)
	highlighted, listed := p.list.Hovered()
	switch key.String() {
	case "space":
		if !listed {
			return
		}
		p.list.Update(msg)
		if at := slices.Index(p.ticked, highlighted); at >= 0 {
			p.ticked = slices.Delete(p.ticked, at, at+1)
			p.unticked = true
		} else {
			p.ticked = append(p.ticked, highlighted)
		}
	case "up", "down", "pgup", "pgdown", "home", "end", "ctrl+p", "ctrl+n":
		if listed {
			p.list.Update(msg)
		}
	default:
		before := p.filter.held
		p.filter.handle(msg)
		if p.filter.held != before {
			p.narrow()
		}
	}
}

// chosen returns the numbers of the ticked rows or, with none ticked, of the highlighted one.
func (p *picker) chosen() []int {
	if highlighted, listed := p.list.Hovered(); len(p.ticked) == 0 && listed && !p.unticked {
		return []int{highlighted}
	}
	return p.ticked
}

func (p *picker) ids(numbers []int) []string {
	ids := make([]string, len(numbers))
	for i, n := range numbers {
		ids[i] = p.rows[n][0]
	}
	return ids
}

func (p *picker) check() error {
	if len(p.chosen()) == 0 {
		return p.ifEmpty
	}
	return nil
}

func (p *picker) view(width, height int) string {
	count := fmt.Sprintf(" (%d of %d)", min(len(p.matches), maxListed), len(p.rows))
	list := faint("  Nothing matches.")
	if len(p.matches) > 0 {
		p.list.WithWidth(width).WithHeight(max(min(len(p.matches), height-3), 1))
		list = p.list.View()
	}
	status := faint("Nothing ticked")
	if len(p.ticked) > 0 {
		status = fmt.Sprintf("%d ticked: %s", len(p.ticked), display.Line(p.summary()))
	}
	return strings.Join([]string{styles().Focused.NoteTitle.Render(p.title) + faint(count), p.filter.line(width), list, status}, "\n")
}

func (p *picker) summary() string { return strings.Join(p.ids(p.ticked), ", ") }

func (p *picker) keys(string) []string {
	keys := []string{"↑/↓ move", "space tick"}
	switch {
	case len(p.ticked) > 0:
		return append(keys, p.filter.keys("enter take ticked")...)
	case len(p.chosen()) > 0:
		return append(keys, p.filter.keys("enter take this one")...)
	}
	if p.ifEmpty != nil {
		return append(keys, "ctrl+u clear")
	}
	return append(keys, p.filter.keys("enter take none")...)
}
