package tasks

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/compose-spec/compose-go/v2/dotenv"

	"nopy/test/harness"
)

func TestDotenvFilesAreReadAsComposeReadsThem(t *testing.T) {
	for name, text := range map[string]string{
		"plain":     "A=1\nexport B=two words  \n  C = spaced\nD: yaml\nE=\nF=a=b\nG=no line end",
		"comments":  "# A=\"\nA=a#b\nB=a #b #c\nC=\"a #b\" # c\nD='a' # \"\n\n",
		"quotes":    `A="say \"hi\"\t\\ \$x"` + "\n" + `B='$x \n "y"'` + "\nC=\"one\ntwo=2\"\n" + `D='it\'s'` + "\n" + `E=C:\temp` + "\n" + `F={"a":1}`,
		"names":     "A=1\nB=$A-${A}\nC=\"$OUTER/$FIRST\"\nD=$$A costs $5\nA=2\nE=$A\nFIRST=again\nF=$FIRST",
		"fallbacks": "A=${UNSET:-{}}\nB=${UNSET-d}\nE=\nC=${E:-d}${E-e}\nD=${UNSET:-${OUTER}}\nF=${OUTER:+set}${UNSET:+no}\nG=${OUTER:?needed}",
		"inherited": "OUTER\nA=$OUTER\nSHADOWED=file\nB=$SHADOWED\n",
		"windows":   "\ufeffA=1\r\nB=\"two\"\r\n\r\nC='é'\r\n",
	} {
		t.Run(name, func(t *testing.T) {
			p := withTasks(t, `{ id: 'dump', run: 'env -0',
				schema: z.object(Object.fromEntries(JSON.parse(process.env.KEYS).map((key) => [key, z.string()]))) }`)
			p.Write(".nopyrc.json", `{"envFiles": ["first.env", ".env"]}`)
			p.Write("first.env", "FIRST=earlier\n")
			p.Write(".env", text)
			want, err := dotenv.GetEnvFromFile(map[string]string{"OUTER": "out", "SHADOWED": "outside"}, []string{filepath.Join(p.Dir, "first.env"), filepath.Join(p.Dir, ".env")})
			harness.Must(t, err)
			keys, _ := json.Marshal(slices.Sorted(maps.Keys(want)))
			p.Env = append(p.Env, "OUTER=out", "SHADOWED=outside", "KEYS="+string(keys))
			got := strings.Split(p.Run(0, "dump").Stdout, "\x00")
			for key, value := range want {
				if !slices.Contains(got, key+"="+value) {
					t.Errorf("the task lacks %s=%q: %q", key, value, got)
				}
			}
		})
	}
}

func TestAnUnsetNameSpoilsOnlyTheKeysThatAreMadeFromIt(t *testing.T) {
	p := withTasks(t, `...['A', 'B', 'C', 'D', 'E'].map((id) => ({ id, run: 'printenv ' + id, schema: z.object({ [id]: z.string() }) }))`)
	p.Write(".nopyrc.json", `{"envFiles": [".env", "later.env"]}`)
	p.Write(".env", "A=$UNSET\nB=${UNSET:-fine}\nC=${A:-$B}\nD=x$UNSET\n")
	p.Write("later.env", "E=$D\n")
	harness.Equal(t, "the sound key", p.Run(0, "B").Stdout, "fine\n")
	for _, key := range []string{"A", "C", "D", "E"} {
		harness.Contains(t, p.Run(1, key).Stderr, "a dollar sign in "+key)
	}
	for text, want := range map[string]string{"B=1\nhunter2!\n": ".env:2: the line is no assignment", "B=${hunter2": "starts no ${NAME}", "B=${X:?hunter2}": "requires a value for X"} {
		p.Write(".env", text)
		stderr := p.Run(1, "B").Stderr
		harness.Contains(t, stderr, want)
		expect(t, "whether the line is quoted", strings.Contains(stderr, "hunter2"), false)
	}
}
