package resolve_test

import (
	"regexp"
	"testing"
)

func TestIDSaysHowAStepWasAskedFor(t *testing.T) {
	p := newProject(t, `"targets": {"twice": ["user", "user"]}`, map[string]string{
		"user":  `secrets: ["PW"], schema: z.object({ NAME: text("ann"), UID: z.number().default(1), PW: text("changeme") })`,
		"other": "",
	})
	idFor := func(params, line string) string {
		p.cube("app", `schema: z.object({ PW: text("first-secret") }), dependencies: (vars) => [["user", `+params+`]]`)
		for _, step := range p.plan(line, "").Steps {
			if step.Cube.ID == "user" {
				return step.ID
			}
		}
		return ""
	}
	for _, c := range []struct {
		what          string
		first, second [2]string
		same          bool
	}{
		{"its other values and its position", [2]string{`{ NAME: "a" }`, "app"}, [2]string{`{ NAME: "a" }`, "other app UID=2"}, true},
		{"how a parameter is spelled", [2]string{`{ UID: 2, NAME: "a" }`, "app"}, [2]string{`{ NAME: "a", UID: "2" }`, "app"}, true},
		{"a secret parameter", [2]string{`{ PW: "one" }`, "app"}, [2]string{`{ PW: "two" }`, "app"}, true},
		{"a parameter that holds a secret", [2]string{`{ NAME: "x" + vars.PW }`, "app"}, [2]string{`{ NAME: "x" + vars.PW }`, "app PW=second-secret"}, true},
		{"a random parameter", [2]string{`{ NAME: uniqid() }`, "app"}, [2]string{`{ NAME: Math.random() < 0.001 ? "a" : "b" }`, "app"}, true},
		{"a parameter from the clock", [2]string{`{ NAME: uniqid() }`, "app"}, [2]string{`{ NAME: String(new Date().getMonth()) }`, "app"}, true},
		{"the text around a draw", [2]string{`{ NAME: "shop" + Date.now() }`, "app"}, [2]string{`{ NAME: "blog" + Date.now() }`, "app"}, false},
		{"a parameter's value", [2]string{`{ NAME: "a" }`, "app"}, [2]string{`{ NAME: "b" }`, "app"}, false},
		{"a plain parameter beside a drawn one", [2]string{`{ NAME: uniqid(), UID: 1 }`, "app"}, [2]string{`{ NAME: uniqid(), UID: 2 }`, "app"}, false},
		{"the host", [2]string{`{}`, "app @a"}, [2]string{`{}`, "app @b"}, false},
	} {
		first, second := idFor(c.first[0], c.first[1]), idFor(c.second[0], c.second[1])
		if (first == second) != c.same || !regexp.MustCompile(`^\w/user(~[0-9a-f]{12})?$`).MatchString(first) {
			t.Errorf("%s: the ids are %s and %s", c.what, first, second)
		}
	}
	if ids := p.plan("twice", "").ids(); ids != "h/user h/user#2" {
		t.Errorf("a repeat has the ids %s", ids)
	}
}
