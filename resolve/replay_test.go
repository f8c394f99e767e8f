package resolve_test

import (
	"fmt"
	"strings"
	"testing"
)

const user = `schema: z.object({ NAME: text("ann"), SUDO: z.boolean().default(false) })`

func session(hosts, cubes string) string {
	return `{"auth": {"method": "ssh-key"}, "hosts": [` + hosts + `], "cubes": [` + cubes + `]}`
}

func TestStepTakesOnlyItsOwnRecord(t *testing.T) {
	p := newProject(t, "", map[string]string{"user": user, "app": `dependencies: [["user", { NAME: "admin" }]]`})
	recorded := p.expect("app SUDO=true", "", "user(admin,true) app").session
	p.cube("app", `dependencies: [["user", { NAME: "guest" }], ["user", { NAME: "admin" }]]`)
	p.expect("", recorded, "user(guest,false) user(admin,true) app")
	p.cube("app", `dependencies: [["user", { NAME: "guest" }]]`)
	if got := fmt.Sprint(p.expect("", recorded, "user(guest,false) app").Differences); !strings.Contains(got, "added") || !strings.Contains(got, "dropped") {
		t.Errorf("the differences are %s", got)
	}
	// An override of something else does not make the new request the old one.
	p.cube("app", `schema: z.object({ N: z.number().default(1) }), dependencies: [["user", { NAME: "guest" }]]`)
	p.expect("N=2", recorded, "user(guest,false) app(2)")
	p.cube("app", "")
	p.expect("", recorded, "app")
}

func TestParameterThatIsNoLongerPassedIsGone(t *testing.T) {
	p := newProject(t, "", map[string]string{"user": user, "app": `dependencies: [["user", { SUDO: true }]]`, "other": `dependencies: ["user"]`})
	recorded := p.expect("app other", "", "user(ann,true) app other").session
	p.cube("app", "")
	p.expect("", recorded, "app user(ann,false) other")
}

func TestRequestsThatMergedMergeAgain(t *testing.T) {
	p := newProject(t, "", map[string]string{"user": user, "a": `after: asks(["user", { NAME: "ann" }])`, "b": `after: asks("user")`})
	recorded := p.expect("a b", "", "a b user(ann,false)").session
	p.configure(`"env": {"NAME": "later"}`)
	p.expect("", recorded, "a b user(ann,false)")
}

func TestOverrideKeepsAStepsOtherValues(t *testing.T) {
	p := newProject(t, "", map[string]string{
		"user": user,
		"team": `schema: z.object({ LEAD: z.string().transform((name) => name + "!") }), dependencies: (vars) => [["user", { NAME: vars.LEAD }], ["user", { NAME: "bot" }]]`,
		"top":  `schema: z.object({ BOSS: z.string() }), dependencies: (vars) => [["team", { LEAD: vars.BOSS }]]`,
	})
	recorded := p.expect("top BOSS=al SUDO=true", "", "user(al!,true) user(bot,true) team(al!) top(al)").session
	p.expect("BOSS=bo", recorded, "user(bo!,true) user(bot,true) team(bo!) top(bo)")
}

func TestDrawnParameters(t *testing.T) {
	const pair = `schema: z.object({ A: z.string(), B: z.string() })`
	p := newProject(t, "", map[string]string{"pair": pair, "relay": `schema: z.object({ A: z.string() }), dependencies: (vars) => [["pair", { A: vars.A, B: "b" }]]`})
	p.write("cubes/app/deploy.py", "")
	p.write("cubes/app/manifest.mjs", `import { uniqid } from '@bitsquare/nopy-cubes'; import { z } from 'zod';
		const atLoad = uniqid(12);
		export default { name: 'x', schema: z.object({ STEM: z.string(), OTHER: z.string().default("") }), dependencies: (vars) => [
			["pair", { A: vars.STEM + Math.random(), B: String(Date.now()) + Math.random() }], ["relay", { A: atLoad }], ["pair", { A: atLoad, B: "b" }]] };`)
	first := p.plan("app STEM=s", "")
	p.expect("", first.session, first.String())
	p.expect("OTHER=o", first.session, strings.Replace(first.String(), "app(s,)", "app(s,o)", 1))

	changed := p.plan("STEM=t", first.session)
	if a, b := changed.Steps[0].Variable("A").Value, changed.Steps[0].Variable("B").Value; !strings.HasPrefix(a.Plain(), "t0.") || b != first.Steps[0].Variable("B").Value || len(changed.Steps) != 4 {
		t.Errorf("after %s came %s", first, changed)
	}
}

func TestDrawnSecretIsDrawnAnew(t *testing.T) {
	p := newProject(t, "", map[string]string{
		"db":  `secrets: ["PW"], schema: z.object({ PW: z.string(), SIZE: text("s") })`,
		"app": `dependencies: () => [["db", { PW: uniqid(20) }]]`,
	})
	first := p.plan("app SIZE=xl", "")
	again, password := p.plan("", first.session), first.Steps[0].Variable("PW").Value
	if again.Steps[0].Variable("PW").Value == password || !strings.Contains(again.String(), ",xl)") || again.ids() != first.ids() || strings.Contains(first.session, password.Plain()) {
		t.Errorf("after %s came %s, from %s", first, again, first.session)
	}
}

func TestParameterThatBecomesASecretKeepsItsRecord(t *testing.T) {
	p := newProject(t, "", map[string]string{"user": user, "app": `dependencies: [["user", { NAME: "admin" }]]`})
	recorded := p.plan("app SUDO=true", "").session
	p.configure(`"secrets": ["NAME"]`)
	hidden := p.expect("", recorded, "user(admin,true) app").session
	p.configure("")
	p.expect("", hidden, "user(admin,true) app")
}

func TestRecordedValuesGoThroughTodaysSchema(t *testing.T) {
	p := newProject(t, "", map[string]string{"app": `schema: z.object({ NOTE: z.string().optional(), PORT: z.number().default(80) })`})
	recorded := p.expect("app", "", "app(null,80)").session
	p.cube("app", `schema: z.object({ NOTE: z.string(), PORT: z.number().min(1024) })`)
	p.refuses("", recorded, "no value for NOTE")
	p.refuses("NOTE=x", recorded, "invalid value 80 for PORT (from session")
	p.cube("app", `schema: z.object({ NOTE: text("default"), PORT: z.string().transform((port) => ":" + port) })`)
	p.expect("", recorded, "app(default,:80)")
}

func TestHostThatTheSessionDoesNotKnow(t *testing.T) {
	p := newProject(t, `"env": {"DB": "prod"}, "hostEnv": {"b": {"ZONE": "of-b"}},
		"groups": {"test": {"hosts": ["staging"], "env": {"DB": "staging", "SIZE": "small", "NOTE": "theirs"}}}`, map[string]string{
		"conf": `schema: z.object({ DB: z.string(), URL: z.string(), MODE: text("") })`,
		"app":  `schema: z.object({ DB: z.string(), SIZE: text("big"), NOTE: text(""), ZONE: text("any") }), dependencies: (vars) => [["conf", { URL: "db/" + vars.DB }]]`,
	})
	recorded := p.plan("app NOTE=mine MODE=fast @b @a", "").session
	p.expect("@new", recorded, "conf(prod,db/prod,fast) app(prod,big,mine,any)")
	p.expect("@staging", recorded, "conf(staging,db/staging,fast,theirs,small) app(staging,small,mine,any)")

	disputed := strings.Replace(recorded, `"NOTE": "mine"`, `"NOTE": "yours"`, 1)
	p.refuses("@new", disputed, "hosts disagree on NOTE of app")
	p.expect("@new NOTE=ours", disputed, "conf(prod,db/prod,fast) app(prod,big,ours,any)")
}

func TestSessionThatDoesNotSayWhatWasNamed(t *testing.T) {
	p := newProject(t, "", map[string]string{"user": user, "any": `dependencies: ["user"]`, "app": `dependencies: [["user", { NAME: "guest" }]]`})
	entry := func(name string, sudo bool) string {
		return fmt.Sprintf(`{"key": "user", "variables": {"NAME": %q, "SUDO": %t}},`, name, sudo)
	}
	p.expect("", session(`"h"`, entry("guest", true)+`{"key": "app"}`), "user(guest,true) app")
	p.expect("", session(`"h"`, entry("admin", true)+`{"key": "app"}`), "user(admin,true) user(guest,false) app")
	p.expect("", session(`"h"`, entry("first", true)+entry("second", false)+`{"key": "any"}`), "user(first,true) user(second,false) any")
	if links := p.plan("", session(`"h"`, entry("first", true)+entry("second", false)+`{"key": "any"}`)).Steps[2].Links; links[0].Step.Variable("NAME").Value != `"first"` {
		t.Error("the request did not take the first entry that agrees")
	}
}

func TestOverrideSplitsWhatHadMerged(t *testing.T) {
	p := newProject(t, `"targets": {"t": [["c", {"V": "x"}]]}, "hostEnv": {"new": {"V": "2"}}`, map[string]string{
		"c": `schema: z.object({ V: text("x") })`, "a": `dependencies: [["c", { V: "x" }]]`,
	})
	for line, want := range map[string][2]string{"c t": {"c(x)", ""}, "a c": {"c(x) a", "c(x) c(2) a"}} {
		recorded := p.expect(line, "", want[0]).session
		if want[1] == "" {
			p.refuses("V=2", recorded, `the recorded entry of the target "t" passes its own V to c`)
		} else {
			p.expect("V=2", recorded, want[1])
		}
		if got := p.plan("@new", recorded).String(); !strings.Contains(got, "c(x)") || !strings.Contains(got, "c(2)") {
			t.Errorf("%s on a new host: %s", line, got)
		}
	}
}

func TestGivenSecretHoldsForStepsThatAreNew(t *testing.T) {
	p := newProject(t, `"env": {"TOKEN": "old-token"}`, map[string]string{
		"db": `secrets: ["TOKEN"], schema: z.object({ TOKEN: z.string(), N: z.number() })`, "app": `dependencies: [["db", { N: 1 }]]`,
	})
	recorded := p.plan("app TOKEN=new-token", "").session
	p.cube("app", `dependencies: [["db", { N: 2 }]]`)
	p.refuses("", recorded, "no value for TOKEN")
}

func TestDrawnParameterIsNotTakenFromAnotherCube(t *testing.T) {
	dumps := func(name string) string {
		return `before: [({ exec }) => exec("dump", { FILE: "` + name + `-" + Date.now() })]`
	}
	p := newProject(t, "", map[string]string{"dump": `schema: z.object({ FILE: z.string() })`, "shop": dumps("shop"), "blog": dumps("blog")})
	first := p.plan("shop blog", "")
	p.cube("shop", "")
	p.expect("", first.session, "shop dump("+first.Steps[2].Variable("FILE").Value.Plain()+") blog")
}

func TestPartOfADrawnSecretIsNotRecorded(t *testing.T) {
	p := newProject(t, "", map[string]string{
		"db":  `secrets: ["PW"], schema: z.object({ PW: z.string(), NAME: z.string(), TAG: z.string() })`,
		"app": `dependencies: () => { const NAME = uniqid(12); return [["db", { PW: "pw-" + NAME, NAME, TAG: uniqid(12) }]] }`,
	})
	first := p.plan("app", "")
	was, now := first.Steps[0], p.plan("", first.session).Steps[0]
	if strings.Contains(first.session, was.Variable("NAME").Value.Plain()) || now.Variable("TAG").Value != was.Variable("TAG").Value ||
		now.Variable("PW").Value.Plain() != "pw-"+now.Variable("NAME").Value.Plain() {
		t.Errorf("after %v came %v, from %s", was.Variables, now.Variables, first.session)
	}
}

func TestAfterHookInASessionWithoutIDs(t *testing.T) {
	p := newProject(t, "", map[string]string{
		"svc": `schema: z.object({ S: text("on"), PORT: z.number().default(80) })`, "c": `dependencies: ["svc"]`,
		"a": `dependencies: ["svc", "c"], after: asks(["svc", { S: "on" }])`,
	})
	p.expect("", session(`"h"`, `{"key": "svc", "variables": {"S": "on", "PORT": 81}, "reached": true}, {"key": "c", "reached": true}, {"key": "a", "named": [{}]}`),
		"svc(on,81) c a svc(on,81)")
	p.expect("", session(`"h"`, `{"key": "svc", "variables": {"S": "off"}}, {"key": "c"}, {"key": "a"}, {"key": "svc", "variables": {"S": "on", "PORT": 82}}`),
		"svc(off,80) c a svc(on,82)")
}
