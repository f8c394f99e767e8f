package authoring_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"nopy/test/harness"
)

// Each row of the manual's table has its example here, in the table's order.
func TestTheManualsRulesOfOrder(t *testing.T) {
	const (
		shared  = `{ id: 'base' }, { id: 'reload' }, { id: 'user' }, { id: 'unit' }`
		reloads = `after: [({ exec }) => exec('reload')]`
		off     = `before: [({ exec }) => exec('unit', { V: 'off' })]`
	)
	examples := []struct{ named, tasks string }{
		{"a b", `{ id: 'a', dependencies: ['base'] }, { id: 'b', dependencies: ['base'] }`},
		{"a b", `{ id: 'a', dependencies: [['user', { V: 'Ada' }]] }, { id: 'b', dependencies: [['user', { V: 'Bob' }]] }`},
		{"a b", `{ id: 'a', ` + reloads + ` }, { id: 'b', ` + reloads + ` }`},
		{"a c", `{ id: 'a', ` + reloads + ` }, { id: 'c', dependencies: ['reload'], ` + reloads + ` }`},
		{"a b", `{ id: 'a', ` + off + ` }, { id: 'b', ` + off + ` }`},
		{"a c b", `{ id: 'a', ` + off + ` }, { id: 'b', ` + off + ` }, { id: 'c', dependencies: [['unit', { V: 'on' }]] }`},
		{"cycle", ``},
	}
	rows := regexp.MustCompile("(?m)^\\|.*\\| `([A-Za-z() ]+)` \\|$").FindAllStringSubmatch(repoFile(t, "docs/order.md"), -1)
	if len(rows) != len(examples) {
		t.Fatalf("the table has %d rows, want %d", len(rows), len(examples))
	}
	for i, example := range examples {
		p := harness.NewProject(t)
		p.Write(".nopyrc.json", `{"targets": {"cycle": [["unit", {"V": "on"}], ["unit", {"V": "off"}], ["unit", {"V": "on"}]]}}`)
		p.Write("nopyfile.mjs", "export default ["+shared+", "+example.tasks+"].map((task) => ({ ...task, remote: true, run: 'true' }));")
		plan := p.Run(0, append(strings.Fields(example.named), "-n", "--json", "--host", "@local")...)
		var cubes []string
		for _, step := range gjson.Get(plan.Stdout, "plan").Array() {
			cubes = append(cubes, strings.TrimSuffix(step.Get("cube").String()+"("+step.Get("variables.V").String()+")", "()"))
		}
		if got := strings.Join(cubes, " "); got != rows[i][1] {
			t.Errorf("%s\nruns %s", rows[i][0], got)
		}
	}
}
