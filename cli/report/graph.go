package report

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"

	"nopy/internal/display"
	"nopy/model/host"
	"nopy/model/plan"
	"nopy/model/vars"
)

// label returns the lines that describe a step in a drawing.
func (p Printer) label(step *plan.Step) []string {
	passed := plan.Link{Step: step}
	for _, variable := range step.Variables {
		if variable.Origin() == vars.FromParam {
			passed.Params = append(passed.Params, variable.Key)
		}
	}
	lines := append([]string{display.Line(step.Cube.ID)}, p.params(passed)...)
	if step.IfChanged != nil {
		lines = append(lines, "if changed")
	}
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
		IfChanged bool        `json:"ifChanged,omitempty"`
		OnFailure bool        `json:"onFailure,omitempty"`
		Outputs   []string    `json:"outputs,omitempty"`
	}
	type edge struct {
		From   string    `json:"from"`
		To     string    `json:"to"`
		Kind   plan.Kind `json:"kind"`
		Params []string  `json:"params,omitempty"`
	}
	edges := []edge{}
	for _, e := range resolved.Edges() {
		id := func(step *plan.Step) string {
			if step == nil {
				return e.Join
			}
			return step.ID
		}
		edges = append(edges, edge{id(e.First), id(e.Then), e.Kind, e.Params})
	}
	p.Linef("{")
	listJSON(p, "nodes", resolved.Steps, func(step *plan.Step) any {
		var outputs []string
		for _, output := range step.Outputs {
			outputs = append(outputs, output.Key)
		}
		return node{step.ID, step.Cube.ID, step.Host.Spec, p.variables(step), unsetKeys(step), step.Partial, step.IfChanged != nil, step.OnFailure != nil, outputs}
	})
	p.Linef(",\n  \"edges\": %s\n}", encodeJSON(edges, "  "))
}

// DOT writes the graph for Graphviz.
func (p Printer) DOT(resolved *plan.Plan) {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;", "\n", `\n`)
	text := func(lines ...string) string { return `"` + escape.Replace(strings.Join(lines, "\n")) + `"` }
	styles := map[plan.Kind]string{plan.Dependency: "solid", plan.Before: "dashed", plan.After: "dashed", plan.OnFailure: "dotted", plan.Order: "bold", plan.Reads: "solid"}
	p.Linef("digraph nopy {\n  rankdir=LR; fontname=Helvetica;\n  node [shape=box, style=rounded, fontname=Helvetica];\n  edge [fontname=Helvetica, fontsize=10];")
	p.draw(resolved, notation{
		open: func(n int, host string) string {
			return fmt.Sprintf("subgraph cluster_%d {\n  label=%s;", n, text(host))
		},
		close: "}",
		node:  func(n int, label []string) string { return fmt.Sprintf("n%d [label=%s];", n, text(label...)) },
		edge: func(first, then int, kind plan.Kind) string {
			return fmt.Sprintf("n%d -> n%d [label=%s, style=%s];", first, then, text(string(kind)), styles[kind])
		},
	})
	p.Linef("}")
}

// Mermaid writes the graph as a Mermaid flowchart.
func (p Printer) Mermaid(resolved *plan.Plan) {
	arrows := map[plan.Kind]string{plan.Dependency: "-->", plan.Before: "-.->", plan.After: "-.->", plan.OnFailure: "-.->", plan.Order: "==>", plan.Reads: "-->"}
	p.Linef("flowchart LR")
	p.draw(resolved, notation{
		open:  func(n int, host string) string { return fmt.Sprintf("subgraph h%d[%s]", n, mermaidText(host)) },
		close: "end",
		node:  func(n int, label []string) string { return fmt.Sprintf("n%d[%s]", n, mermaidText(label...)) },
		edge: func(first, then int, kind plan.Kind) string {
			return fmt.Sprintf("n%d %s|%s| n%d", first, arrows[kind], kind, then)
		},
	})
}

// notation spells the parts of a drawing. Hosts and steps go by their numbers.
type notation struct {
	open  func(n int, host string) string
	close string
	node  func(n int, label []string) string
	edge  func(first, then int, kind plan.Kind) string
}

// draw writes a box for each host, with its steps and the edges between them, and then the edges between hosts.
func (p Printer) draw(resolved *plan.Plan, spell notation) {
	numbers := numbered(resolved.Steps)
	joins := map[string]int{}
	edges := map[host.Host][]string{}
	var between []string
	for _, edge := range resolved.Edges() {
		if edge.Join != "" && joins[edge.Join] == 0 {
			joins[edge.Join] = len(numbers) + len(joins) + 1
			between = append(between, spell.node(joins[edge.Join], []string{"all done"}))
		}
		line := spell.edge(cmp.Or(numbers[edge.First], joins[edge.Join]), cmp.Or(numbers[edge.Then], joins[edge.Join]), edge.Kind)
		if edge.Join == "" && edge.First.Host == edge.Then.Host {
			edges[edge.Then.Host] = append(edges[edge.Then.Host], line)
		} else {
			between = append(between, line)
		}
	}
	for i, share := range resolved.ByHost() {
		if share.Host.Spec != "" {
			p.Linef("  %s", spell.open(i+1, display.Line(share.Host.Spec)))
		}
		for _, step := range share.Steps {
			p.Linef("  %s", spell.node(numbers[step], p.label(step)))
		}
		for _, line := range edges[share.Host] {
			p.Linef("  %s", line)
		}
		if share.Host.Spec != "" {
			p.Linef("  %s", spell.close)
		}
	}
	for _, line := range between {
		p.Linef("  %s", line)
	}
}

// numbered counts steps from 1.
func numbered(steps []*plan.Step) map[*plan.Step]int {
	numbers := make(map[*plan.Step]int, len(steps))
	for i, step := range steps {
		numbers[step] = i + 1
	}
	return numbers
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
