package report

import (
	"fmt"
	"strings"
	"unicode"

	"nopy/dag"
	"nopy/internal/display"
	"nopy/model/plan"
	"nopy/model/vars"
)

// nodeIDs names each step after its cube, with the host and a count where the cube alone is not enough.
func nodeIDs(resolved *plan.Plan) map[*plan.Step]string {
	ids, taken := map[*plan.Step]string{}, map[string]bool{}
	for _, step := range resolved.Steps() {
		base := step.Cube.ID
		if len(resolved.Hosts) > 1 {
			base = step.Host.Spec + "/" + base
		}
		id := base
		for n := 2; taken[display.Line(id)]; n++ {
			id = fmt.Sprintf("%s#%d", base, n)
		}
		ids[step], taken[display.Line(id)] = id, true
	}
	return ids
}

// label returns the lines that describe a step in a drawing.
func (p Printer) label(step *plan.Step) []string {
	passed := plan.Link{Step: step}
	for _, variable := range step.Variables {
		if variable.Origin() == vars.FromParam {
			passed.Params = append(passed.Params, variable.Key)
		}
	}
	lines := append([]string{display.Line(step.Cube.ID)}, p.params(passed)...)
	if gaps := gapsOf(step); gaps != "" {
		lines = append(lines, gaps)
	}
	return lines
}

// GraphJSON writes the nodes and edges. An edge's "from" runs before its "to".
func (p Printer) GraphJSON(resolved *plan.Plan) {
	type node struct {
		ID        string      `json:"id"`
		Cube      string      `json:"cube"`
		Host      string      `json:"host,omitempty"`
		Variables vars.Values `json:"variables"`
		Unset     []string    `json:"unset,omitempty"`
		Partial   bool        `json:"partial,omitempty"`
	}
	type edge struct {
		From   string   `json:"from"`
		To     string   `json:"to"`
		Kind   dag.Kind `json:"kind"`
		Params []string `json:"params,omitempty"`
	}
	ids, edges := nodeIDs(resolved), []edge{}
	for _, hostPlan := range resolved.Hosts {
		for _, e := range hostPlan.Edges() {
			edges = append(edges, edge{ids[e.First], ids[e.Then], e.Kind, e.Params})
		}
	}
	p.Linef("{")
	p.stepsJSON("nodes", resolved, func(step *plan.Step) any {
		return node{ids[step], step.Cube.ID, step.Host.Spec, p.variables(step), unsetKeys(step), step.Partial}
	})
	p.Linef(",\n  \"edges\": %s\n}", encodeJSON(edges, "  "))
}

// DOT writes the graph for Graphviz.
func (p Printer) DOT(resolved *plan.Plan) {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;", "\n", `\n`)
	text := func(lines ...string) string { return `"` + escape.Replace(strings.Join(lines, "\n")) + `"` }
	ids := nodeIDs(resolved)
	id := func(step *plan.Step) string { return text(display.Line(ids[step])) }
	styles := map[dag.Kind]string{dag.Dependency: "solid", dag.Before: "dashed", dag.After: "dashed"}

	p.Linef("digraph nopy {\n  rankdir=LR; fontname=Helvetica;\n  node [shape=box, style=rounded, fontname=Helvetica];\n  edge [fontname=Helvetica, fontsize=10];")
	for i, hostPlan := range resolved.Hosts {
		if hostPlan.Host.Spec != "" {
			p.Linef("  subgraph cluster_%d {\n  label=%s;", i, text(display.Line(hostPlan.Host.Spec)))
		}
		for _, step := range hostPlan.Steps {
			p.Linef("  %s [label=%s];", id(step), text(p.label(step)...))
		}
		for _, edge := range hostPlan.Edges() {
			p.Linef("  %s -> %s [label=%s, style=%s];", id(edge.First), id(edge.Then), text(string(edge.Kind)), styles[edge.Kind])
		}
		if hostPlan.Host.Spec != "" {
			p.Linef("  }")
		}
	}
	p.Linef("}")
}

// Mermaid writes the graph as a Mermaid flowchart.
func (p Printer) Mermaid(resolved *plan.Plan) {
	arrows := map[dag.Kind]string{dag.Dependency: "-->", dag.Before: "-.->", dag.After: "-.->"}
	numbers := map[*plan.Step]int{}
	p.Linef("flowchart LR")
	for i, hostPlan := range resolved.Hosts {
		if hostPlan.Host.Spec != "" {
			p.Linef("  subgraph h%d[%s]", i+1, mermaidText(display.Line(hostPlan.Host.Spec)))
		}
		for _, step := range hostPlan.Steps {
			numbers[step] = len(numbers) + 1
			p.Linef("  n%d[%s]", numbers[step], mermaidText(p.label(step)...))
		}
		for _, edge := range hostPlan.Edges() {
			p.Linef("  n%d %s|%s| n%d", numbers[edge.First], arrows[edge.Kind], edge.Kind, numbers[edge.Then])
		}
		if hostPlan.Host.Spec != "" {
			p.Linef("  end")
		}
	}
}

// mermaidText writes as entity codes all that Mermaid, Markdown or HTML could take for syntax.
func mermaidText(lines ...string) string {
	var out strings.Builder
	for _, r := range strings.Join(lines, "\n") {
		switch {
		case r == '\n':
			out.WriteString("<br>")
		case unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" :=.,/@-_", r):
			out.WriteRune(r)
		default:
			fmt.Fprintf(&out, "#%d;", r)
		}
	}
	return `"` + out.String() + `"`
}
