package manual_test

import "testing"

// The usual way to put a password into a URL leaves some punctuation as it is.
func TestURLEncodedSecretStaysASecret(t *testing.T) {
	for _, encode := range []string{"encodeURIComponent", "encodeURI"} {
		t.Run(encode, func(t *testing.T) {
			p := planning(t)
			p.Env = append(p.Env, "NOPY_SECRET_PASSWORD=zq7 p@ss!(zq8)")
			p.Cube("db", `schema: z.object({ URL: z.string() })`, "")
			p.Cube("app", `secrets: ["PASSWORD"], schema: z.object({ PASSWORD: z.string() }),
				dependencies: (vars) => [["db", { URL: "postgres://app:" + `+encode+`(vars.PASSWORD) + "@db" }]]`, "")
			plan := p.Run(0, "app", "--host", "@local", "-n", "-s", "session.json").Stdout
			expectHidden(t, map[string]string{"the plan": plan, "the session": p.Read("session.json")}, "zq7")
		})
	}
}

func TestLoggedObjectHidesItsSecret(t *testing.T) {
	p := planning(t)
	p.Env = append(p.Env, "NOPY_SECRET_TOKEN=zq7\u2028😀\x1bzq8")
	p.Cube("app", `secrets: ["TOKEN"], schema: z.object({ TOKEN: z.string() }), before: [(_, vars) => console.log(vars)]`, "")
	logged := p.Run(0, "app", "--host", "@local", "-n").Stderr
	expectShown(t, logged, "TOKEN")
	expectHidden(t, map[string]string{"the log": logged}, "zq7", "zq8")
}

func TestValidationErrorQuotesNoPartOfASecret(t *testing.T) {
	p := planning(t)
	p.Env = append(p.Env, `NOPY_SECRET_TOKENS={"zq7-token": "admin"}`, "NOPY_SECRET_LEVEL=zq8")
	p.Cube("app", `secrets: ["TOKENS", "LEVEL"], schema: z.object({ TOKENS: z.record(z.string(), z.number()), LEVEL: z.enum(["a"]) })`, "")
	message := p.Run(1, "app", "--host", "@local", "-n").Stderr
	expectShown(t, message, "TOKENS", "LEVEL")
	expectHidden(t, map[string]string{"the error": message}, "zq7", "zq8")
}
