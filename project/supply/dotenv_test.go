package supply_test

import (
	"os"
	"path/filepath"
	"testing"

	"nopy/model/secret"
	"nopy/project/supply"
)

func TestDotenvValues(t *testing.T) {
	for spelled, want := range map[string]string{
		`"say \"hi\""`:       `say "hi"`,
		`"a\tb\nc"`:          "a\tb\nc",
		`"C:\dir\\" # a "b"`: `C:\dir\`,
		`C:\temp`:            `C:\temp`,
		`'$h \n "x"'`:        `$h \n "x"`,
		`$h-${h}-$OUTER`:     "1-1-out",
		`"\$h costs $5$"`:    "$h costs $5$",
		`${UNSET:-d}${h:-e}`: "d1",
		`pa$sword`:           "refused",
		`${UNSET:-$h}`:       "1",
		`${UNSET:-$NONE}`:    "refused",
		`${UNSET-d}$UNSET`:   "refused",
	} {
		path := filepath.Join(t.TempDir(), ".env")
		if err := os.WriteFile(path, []byte("# B=\"\nh=1\nA="+spelled+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		settings, err := supply.New([]string{"OUTER=out"}, nil, secret.NewMasker()).ReadEnvFiles([]string{path}, nil)
		if err != nil {
			t.Fatalf("%s: %v", spelled, err)
		}
		got := settings["A"][0].Text
		if settings["A"][0].Err != nil {
			got = "refused"
		}
		if got != want {
			t.Errorf("%s is read as %q, want %q", spelled, got, want)
		}
	}
}
