package report

import (
	"maps"
	"slices"
	"strings"

	"nopy/internal/display"
	"nopy/model/plan"
	"nopy/model/vars"
	"nopy/project/catalog"
	"nopy/project/config"
)

// List writes the tasks, the cubes and then the targets, each by the name that nameFor gives its id.
func (p Printer) List(cubes catalog.Catalog, targets map[string]config.Target, nameFor func(id string) string) {
	var rows, others [][]string
	for _, cube := range cubes.Sorted() {
		if row := []string{nameFor(cube.ID), p.Masker.Text(cube.Name), cube.Provenance()}; cube.InTaskFile() {
			rows = append(rows, row)
		} else {
			others = append(others, row)
		}
	}
	rows = append(rows, others...)
	for _, name := range slices.Sorted(maps.Keys(targets)) {
		rows = append(rows, []string{nameFor(name), shorten(targets[name].String(), 40), "target"})
	}
	p.table("", rows)
}

// ListJSON writes the cubes.
func (p Printer) ListJSON(cubes catalog.Catalog) {
	type entry struct {
		ID              string `json:"id"`
		Name            string `json:"name"`
		Source          string `json:"source"`
		Dir             string `json:"dir"`
		ReplacesBuiltin bool   `json:"replacesBuiltin,omitempty"`
	}
	entries := make([]entry, 0, len(cubes))
	for _, cube := range cubes.Sorted() {
		entries = append(entries, entry{cube.ID, p.Masker.Text(cube.Name), cube.Source.Label, cube.Dir, cube.ReplacesBuiltin})
	}
	p.JSON(entries)
}

// CubeSheet is all that `nopy show` tells of a cube.
type CubeSheet struct {
	Cube     *plan.Cube
	Fields   []vars.Field
	Defaults vars.Values
	Secrets  map[string]bool
	// Step is the cube as it would be planned now, or nil if it cannot be.
	Step   *plan.Step
	Files  plan.Files
	Readme string
}

// Show writes a cube's sheet.
func (p Printer) Show(sheet CubeSheet) {
	p.Linef("%s  %s", p.bold(sheet.Cube.ID), p.safe(sheet.Cube.Name))
	p.Linef("Source: %s\nFolder: %s", display.Line(sheet.Cube.Provenance()), display.Line(sheet.Cube.Dir))
	if sheet.Cube.InTaskFile() {
		p.section("Task", p.taskRows(sheet))
	}
	var rows [][]string
	for _, field := range sheet.Fields {
		need := "required"
		if value := sheet.Defaults[field.Key]; value != "" {
			need = "default " + shorten(p.spelled(value, sheet.Secrets[field.Key]), 60)
		} else if field.Optional || field.HasDefault {
			need = "optional"
		}
		if sheet.Secrets[field.Key] {
			need = "secret, " + need
		}
		rows = append(rows, []string{field.Key, field.Type(), need, p.Masker.Text(field.Description)})
	}
	p.section("Variables", rows)
	if sheet.Step != nil {
		rows = nil
		for _, link := range sheet.Step.Links {
			rows = append(rows, []string{link.Step.Cube.ID, string(link.Kind), strings.Join(p.params(link), " ")})
		}
		if sheet.Step.Partial {
			rows = append(rows, []string{"…", "", "more may follow from the required values"})
		}
		p.section("Dependencies and hooks, with the current values", rows)
	}
	if sheet.Readme != "" {
		p.Linef("\n%s", display.Block(p.Masker.Text(strings.TrimSpace(sheet.Readme))))
	}
}

func (p Printer) taskRows(sheet CubeSheet) (rows [][]string) {
	task, place := sheet.Cube.Task, "the host"
	if sheet.Cube.IsLocalTask() {
		place = "this machine"
	}
	if task.Sudo {
		place += ", through sudo"
	}
	if task.SudoUser != "" {
		place += " as " + task.SudoUser
	}
	if task.Service {
		place += ", as a service"
	}
	if task.Attach {
		place += ", attached"
	}
	for _, field := range [][2]string{
		{"runs on", place}, {"ready", task.Ready}, {"run", strings.Join(task.Scripts(), "\n")}, {"env", strings.Join(fixedVariables(task), "\n")},
		{"deploy", task.Deploy}, {"unless", task.Unless}, {"dir", task.Dir},
		{"sources", strings.Join(sheet.Files.Sources, " ")}, {"generates", strings.Join(sheet.Files.Generates, " ")},
	} {
		for line := range strings.Lines(p.Masker.Text(strings.TrimSpace(field[1]))) {
			rows = append(rows, []string{field[0], strings.TrimSpace(line)})
			field[0] = ""
		}
	}
	return rows
}

func (p Printer) section(title string, rows [][]string) {
	if rows == nil {
		p.Linef("\n%s: none", title)
		return
	}
	p.Linef("\n%s:", title)
	p.table("  ", rows)
}

// Explain writes every assignment of a step's variables, the winner first. An empty key means all.
func (p Printer) Explain(step *plan.Step, key string) {
	title := display.Line(step.Cube.ID)
	if step.Host.Spec != "" {
		title = stepName(step)
	}
	p.Linef("%s", p.bold(title))
	for _, variable := range step.Variables {
		if key != "" && variable.Key != key {
			continue
		}
		caveat := ""
		if step.LeavesToData(variable) {
			caveat = ", unless pyinfra has data for the host"
		}
		if isUnset(variable) {
			p.Linef("  %s is required and unset%s", display.Line(variable.Key), caveat)
			continue
		}
		p.Linef("  %s%s", display.Line(p.assignment(variable)), caveat)
		var rows [][]string
		for i, assignment := range variable.Assignments {
			mark := " "
			if i == 0 {
				mark = "→"
			}
			rows = append(rows, []string{mark, assignment.Origin.String(), p.spelled(assignment.Value, variable.Secret), assignment.Place})
		}
		p.table("    ", rows)
	}
}

// Facts writes names with their values.
func (p Printer) Facts(rows [][]string) { p.table("", rows) }
