package manual_test

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// randomSecret strings words together with awkward characters. No quoting changes a word, so any leak shows one.
func randomSecret(random *rand.Rand) (secret string, words []string) {
	glue := []string{"'", `"`, " ", "  ", "\n", "\r\n", "\t", `\`, `\n`, "$", "`", "é", "日本", "😀", "%", "&<", "{}", "=", ",", "*", "\u00a0", "\u2028", "\x1b"}
	for i := range 2 + random.IntN(3) {
		for range min(i, 1) + random.IntN(3) {
			secret += glue[random.IntN(len(glue))]
		}
		words = append(words, fmt.Sprintf("zq%06x", random.IntN(1<<24)))
		secret += words[i]
	}
	return secret, words
}

const careless = `import hashlib, json, os, shlex, sys, time
from pyinfra import host, logger
from pyinfra.operations import files, server
token = host.data.TOKEN
print("digest", hashlib.sha256(token.encode()).hexdigest())
print(token, repr(token), ascii(token), token.encode(), json.dumps(token), shlex.quote(token), host.data.dict())
logger.warning(token)
for byte in token.encode():
    os.write(2, bytes([byte]))
    time.sleep(0.001)
server.shell(commands="printf '%s\\n' " + shlex.quote(token))
server.shell(name="Using " + token, commands="true", _env={"TOKEN": token})
`

func TestNoCommandShowsOrStoresARandomSecret(t *testing.T) {
	for seed := range uint64(15) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			p, _ := deployable(t)
			secret, words := randomSecret(rand.New(rand.NewPCG(seed, 1)))
			t.Logf("the secret is %q", secret)
			config := map[string]any{"cubeDirs": []string{"cubes"}, "log": map[string]any{"debug": seed%2 == 0}}
			var given []string
			switch seed % 5 {
			case 0:
				p.Env = append(p.Env, "NOPY_SECRET_TOKEN="+secret)
			case 1:
				config["env"] = map[string]string{"TOKEN": secret}
			case 2:
				config["hostEnv"] = map[string]any{"@local": map[string]string{"TOKEN": secret}}
			case 3:
				config["secretSources"] = map[string]any{"TOKEN": map[string]string{"file": "token.txt"}}
				p.Write("token.txt", secret)
			case 4:
				given = []string{"TOKEN=" + secret}
			}
			p.Write(".nopyrc.json", asJSON(config))
			const schema = `secrets: ["TOKEN"], schema: z.object({ TOKEN: z.string() })`
			p.Cube("app", schema+`, before: [(_, vars) => console.log(vars.TOKEN, vars, JSON.stringify(vars))],
				dependencies: (vars) => [["db", { URL: "db://" + vars.TOKEN, NESTED: { list: [vars.TOKEN] } }]]`, careless)
			p.Cube("db", `schema: z.object({ URL: z.string().default(""), NESTED: z.any().optional() })`, "from pyinfra import host\nraise KeyError(host.data.dict())")
			p.Cube("fails", schema, careless+`server.shell(commands="printf %s " + shlex.quote(token) + " >&2; false")`)
			p.Cube("works", schema, careless)
			p.Cube("throws", schema+`, after: [(_, vars) => { throw new Error("bad " + vars.TOKEN); }]`, "")
			p.Cube("asks", schema+`, dependencies: (vars) => [vars.TOKEN]`, "")
			p.Cube("refuses", `schema: z.object({ TOKEN: z.string().refine(() => false, "no") })`, "")
			p.Cube("converts", `schema: z.object({ TOKEN: z.number() })`, "")

			run := func(status int, line string) string {
				t.Helper()
				arguments := strings.Fields(line)
				if !strings.HasPrefix(line, "h") && !strings.HasPrefix(line, "show") && !strings.HasPrefix(line, "validate") {
					firstFlag := slices.IndexFunc(append(arguments, "-"), func(word string) bool { return word[0] == '-' })
					arguments = append(slices.Insert(arguments, firstFlag, given...), "--host", "@local")
				}
				result := p.Try(append(arguments, "--debug")...)
				if status >= 0 && result.Status != status {
					t.Errorf("nopy %s: exit status %d, want %d\n%s", line, result.Status, status, result.Stderr)
				}
				expectHidden(t, map[string]string{"nopy " + line: result.Stdout + result.Stderr}, words...)
				return result.Stderr
			}
			for _, line := range []string{
				"app -n -s session.json", "app -n --json -s session.mjs", "app -P", "-l session.json -n", "show app", "explain app",
				"graph app", "graph app --format json", "graph app --format dot", "graph app --format mermaid",
			} {
				run(0, line)
			}
			for _, line := range []string{"throws -n --json", "asks -n", "refuses -n", "converts -n --json"} {
				run(1, line)
			}
			run(2, "app --no-such-flag --json")
			run(-1, "validate")
			if seed < 5 { // a deploy costs a hundred times more
				expectShown(t, run(0, "works -vvv --json"), fmt.Sprintf("%x", sha256.Sum256([]byte(secret))))
				run(1, "fails app -c "+[]string{"--json", "-v", "-vv", "--check", ""}[seed])
				run(0, "history")
				run(0, "history --json")
			}
			files := filesOf(p)
			delete(files, filepath.Join(p.Dir, ".nopyrc.json"))
			delete(files, filepath.Join(p.Dir, "token.txt"))
			expectHidden(t, files, words...)
		})
	}
}
