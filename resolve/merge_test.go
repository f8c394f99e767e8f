package resolve_test

import "testing"

func TestMerging(t *testing.T) {
	const on, off = `["svc", { STATE: "on" }]`, `["svc", { STATE: "off" }]`
	const targets = `"targets": {
		"cycle": [["svc", {"STATE": "on"}], ["svc", {"STATE": "off"}], ["svc", {"STATE": "on"}]],
		"restart": [["svc", {"STATE": "off"}], ["svc", {"STATE": "on"}]],
		"nested": [["svc", {"STATE": "on"}], "restart"],
		"ship": ["test", "release", "test"], "tests": ["test"], "shipAll": ["tests", "release", "tests"],
		"verify": ["needs", "a", "needs"],
		"web": ["cycle", "test", "a"], "db": ["cycle", "test", "b"], "both": ["web", "db"]}`
	cubes := map[string]string{
		"svc": `schema: z.object({ STATE: text("idle") })`, "test": "", "release": "", "reload": "",
		"app":    `dependencies: [` + on + `]`,
		"any":    `dependencies: ["svc"]`,
		"work":   `dependencies: ["app"], before: asks(` + off + `), after: asks(` + on + `)`,
		"solo":   `before: asks(` + off + `), after: asks(` + on + `)`,
		"needOn": `before: asks(` + on + `)`,
		"bounce": `after: asks(` + off + `, ` + on + `)`,
		"retire": `dependencies: [` + on + `], after: asks(` + off + `)`,
		"revive": `after: asks(` + on + `)`,
		"plain":  `after: asks("svc")`,
		"a":      `after: asks("reload")`, "b": `after: asks("reload")`,
		"c":     `dependencies: ["reload"], after: asks("reload")`,
		"needs": `dependencies: ["reload"]`,
		"ships": `dependencies: ["ship", "ship"]`,
		"outer": `dependencies: ["inner", "reload"]`, "inner": `after: asks("report")`,
		"report": `dependencies: ["outer"], after: asks("reload")`,
	}
	for name, c := range map[string][2]string{
		"a dependency is met by a step that agrees":           {"app any", "svc(on) app any"},
		"and by one that others have followed":                {"cycle restart app", "svc(on) svc(off) svc(on) app"},
		"a before hook is met by the latest state":            {"app needOn", "svc(on) app needOn"},
		"but not by one that has been undone":                 {"retire needOn", "svc(on) retire svc(off) svc(on) needOn"},
		"stop, work, start ends started":                      {"app work", "svc(on) app svc(off) work svc(on)"},
		"twice over too":                                      {"solo work", "svc(off) solo svc(on) svc(off) app work svc(on)"},
		"after hooks share one step behind both":              {"a b", "a b reload"},
		"which a named cube joins":                            {"reload a", "a reload"},
		"a step that the cube needs stays, and comes again":   {"c", "reload c reload"},
		"an after hook needs equal values, not just agreeing": {"app plain", "svc(on) app plain svc(idle)"},
		"an after hook's requests keep their order":           {"revive bounce", "revive bounce svc(off) svc(on)"},
		"a step does not drag a later state along":            {"retire revive", "svc(on) retire svc(off) revive svc(on)"},
		"a step that has moved is not needed ahead":           {"reload outer", "inner reload outer report reload"},
		"on, off, on is three steps":                          {"cycle", "svc(on) svc(off) svc(on)"},
		"so is test, release, test":                           {"ship", "test release test"},
		"also where test is a target":                         {"shipAll", "test release test"},
		"and through a nested target":                         {"nested", "svc(on) svc(off) svc(on)"},
		"a target keeps its order after an earlier step":      {"app restart", "svc(on) app svc(off) svc(on)"},
		"a target named twice is planned once":                {"cycle ship cycle ship", "svc(on) svc(off) svc(on) test release test"},
		"so is one that is asked for twice":                   {"ships", "test release test ships"},
		"and one that two targets share":                      {"both", "svc(on) svc(off) svc(on) test a b reload"},
		"an after hook does not reorder a target":             {"verify", "reload needs a reload needs"},
		"a cube named twice is one step":                      {"test release test", "test release"},
	} {
		t.Run(name, func(t *testing.T) { newProject(t, targets, cubes).expect(c[0], "", c[1]) })
	}
}

func TestAfterHooksThatNeverEndAreACycle(t *testing.T) {
	p := newProject(t, "", map[string]string{"ping": `after: asks("pong")`, "pong": `after: asks("ping")`, "self": `after: asks("self")`})
	p.refuses("ping", "", "cycle: ping → pong → ping")
	p.refuses("self", "", "cycle: self → self")
}

func TestADefaultThatHostDataMayReplaceIsNotAPassedValue(t *testing.T) {
	p := newProject(t, "", map[string]string{"svc": `schema: z.object({ STATE: text("idle") })`, "rest": `after: asks(["svc", { STATE: "idle" }])`})
	p.expect("svc rest", "", "rest svc(idle)")
	p.write("group_data/all.py", "STATE = 'on'")
	p.expect("svc rest", "", "svc(idle) rest svc(idle)")
}

func TestAStepThatOneRequestWantsAlwaysIsNotConditional(t *testing.T) {
	p := newProject(t, "", map[string]string{"restart": "", "maybe": `after: asks(["restart", {}, { ifChanged: true }])`, "always": `after: asks("restart")`})
	for line, isConditional := range map[string]bool{"maybe": true, "maybe always": false, "always maybe": false} {
		steps := p.expect(line, "", line+" restart").Steps
		if got := steps[len(steps)-1].IfChanged != nil; got != isConditional {
			t.Errorf("%s: whether the restart is conditional is %t", line, got)
		}
	}
}
