package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nopy/model/host"
	"nopy/model/vars"
	"nopy/project/config"
)

func loadStaging(t *testing.T, base, staging, chosen string) (*config.Config, error) {
	t.Helper()
	dir := t.TempDir()
	for name, text := range map[string]string{config.FileName: base, ".nopyrc.staging.json": staging} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("{"+text+"}"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return config.Load(config.Place{Dir: dir, Profile: chosen, Owners: []int{0, os.Geteuid()}})
}

// winnerOf ranks the origins of K as a plan does, for the host "stage" and the target "ship".
func winnerOf(conf *config.Config) vars.Assignment {
	for _, name := range []string{"ship", "inner"} {
		for _, spec := range conf.Targets[name].Specs {
			if value, passed := spec.Params["K"]; passed {
				return vars.Assignment{Value: value, Origin: vars.FromParam, Place: conf.Targets["ship"].Place + `: target "ship"`}
			}
		}
	}
	stage, _ := host.Parse("stage")
	if env, _ := conf.EnvOfHost(stage); env["K"] != nil {
		return env["K"][0]
	}
	if source, has := conf.SecretSources["K"]; has {
		return vars.Assignment{Value: vars.Unknown, Origin: vars.FromEnv, Place: source.Place}
	}
	return conf.Env["K"][0]
}

func TestAProfileWithItsOwnHostsInheritsNoSecret(t *testing.T) {
	const (
		prod, stage = `"hosts": ["prod"], `, `"hosts": ["stage"], `
		env, source = `"env": {"K": "p"}`, `"secretSources": {"K": {"env": "E"}}`
		group       = `"groups": {"web": {"hosts": ["prod"], "env": {"K": "p"}}}`
		ownGroup    = `"groups": {"web": {"hosts": ["stage"]}}, `
		passes      = `[["a", {"K": "p"}]]`
	)
	for name, test := range map[string]struct {
		base, staging string
		refused       bool
	}{
		"env":                        {prod + env, stage, true},
		"a source":                   {prod + source, stage, true},
		"a group's env":              {group, ownGroup, true},
		"hostEnv":                    {`"hostEnv": {"stage": {"K": "p"}}`, stage, true},
		"another group":              {prod + env, ownGroup, true},
		"a target":                   {prod + `"targets": {"ship": ` + passes + `}`, stage, true},
		"a target within its own":    {prod + `"targets": {"inner": ` + passes + `}`, stage + `"targets": {"ship": ["inner"]}`, true},
		"a part of an object":        {prod + `"env": {"K": {"user": "p", "password": "p"}}`, stage + `"env": {"K": {"user": "s"}}`, true},
		"another key under inherit":  {prod + env, stage + `"inherit": ["L"]`, true},
		"inherit":                    {prod + env, stage + `"inherit": ["K"]`, false},
		"its own value":              {prod + source, stage + `"env": {"K": "s"}`, false},
		"its own source":             {prod + env, stage + source, false},
		"its own source for a group": {group, ownGroup + source, false},
		"its own target":             {prod + `"targets": {"ship": ` + passes + `}`, stage + `"targets": {"ship": ` + passes + `}`, false},
		"its own target within":      {prod + `"targets": {"ship": ["inner"]}`, stage + `"targets": {"inner": ` + passes + `}`, false},
		"a whole object":             {prod + `"env": {"K": {"user": "p"}}`, stage + `"env": {"K": {"user": "s"}}`, false},
		"no hosts below":             {env, stage, false},
		"only groups of groups":      {`"groups": {"all": {"hosts": ["web"]}}, ` + env, ownGroup, false},
		"no hosts in the profile":    {prod + env, "", false},
	} {
		t.Run(name, func(t *testing.T) {
			conf, err := loadStaging(t, test.base, test.staging, "staging")
			if err != nil {
				t.Fatal(err)
			}
			err = conf.CheckInherited("K", winnerOf(conf))
			if (err != nil) != test.refused {
				t.Fatalf("got %v, want refused to be %v", err, test.refused)
			}
			for _, want := range []string{"/.nopyrc.json:1: ", "give the profile its own", `list K under "inherit", in .nopyrc.staging.json`} {
				if err != nil && !strings.Contains(err.Error(), want) {
					t.Errorf("%q lacks %q", err, want)
				}
			}
			if err := conf.CheckInherited("K", vars.Assignment{Value: `"p"`, Origin: vars.FromEnv, Place: "NOPY_SECRET_K"}); err != nil {
				t.Errorf("a secret from the environment is refused: %v", err)
			}
		})
	}
}

func TestOnlyAProfileMayInherit(t *testing.T) {
	if _, err := loadStaging(t, `"inherit": ["K"]`, "", ""); !strings.Contains(fmt.Sprint(err), "/.nopyrc.json:1: inherit works only in a profile") {
		t.Errorf("got %v", err)
	}
}

func TestAMissingGroupNamesTheProfiles(t *testing.T) {
	const hint = ", or pass --profile with one of: staging"
	for chosen, want := range map[string]string{"": hint, "staging": ""} {
		conf, _ := loadStaging(t, `"groups": {"empty": {}, "webs": {}}`, "", chosen)
		if got := conf.ProfileHint(); got != want {
			t.Errorf("the hint under %q is %q", chosen, got)
		}
		for _, pattern := range []string{"database", "web", "database[0]", "empty", "db-*"} {
			_, err := (&config.Selector{Config: conf}).Select([]string{pattern})
			if err == nil || strings.HasSuffix(err.Error(), hint) != (chosen == "") {
				t.Errorf("%s under %q gives %v", pattern, chosen, err)
			}
		}
	}
}
