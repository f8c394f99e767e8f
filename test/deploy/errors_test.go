package deploy_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"nopy/test/harness"
)

var stackTrace = regexp.MustCompile(`goroutine \d|panic|Traceback|\n\s+at \S`)

// expectRefusal deploys a sound cube and then "app", and expects a short error before either runs.
func expectRefusal(p *harness.Project, patterns ...string) {
	p.T.Helper()
	p.Cube("sound", "", harness.Recorder(filepath.Join(p.Dir, "log")))
	result := p.Run(1, "sound", "app", "--host", "@local")
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(result.Stderr) {
			p.T.Errorf("the error lacks %s:\n%s", pattern, result.Stderr)
		}
	}
	if stackTrace.MatchString(result.Stderr) || strings.Count(result.Stderr, "\n") > 6 || result.Stdout != "" {
		p.T.Errorf("want a short message on standard error alone, got %+v", result)
	}
	if p.Read("log")+p.Read(".nopy.history.json") != "" {
		p.T.Error("something was deployed or recorded")
	}
}

func TestConfigErrors(t *testing.T) {
	for name, c := range map[string]struct{ line, want string }{
		"syntax":          {`"hosts": [a]`, ``},
		"unknown key":     {`"hostz": []`, `(?s)hostz.*hosts`},
		"unknown subkey":  {`"execution": {"continueOnErorr": true}`, `continueOnError`},
		"wrong type":      {`"hosts": "web-01"`, `hosts`},
		"wrong item type": {`"secrets": [1]`, `secrets`},
		"unknown level":   {`"log": {"verbosity": "verbos"}`, `verbose`},
		"unknown rule":    {`"resolution": {"hosts": "overide"}`, `override`},
		"no sessions":     {`"history": {"maxSessions": -1}`, `maxSessions`},
		"no duration":     {`"execution": {"timeout": "soon"}`, `timeout`},
		"repeated key":    {`"cubeDirs": []`, `cubeDirs`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := harness.NewProject(t)
			p.Cube("app", "", "")
			p.Write(".nopyrc.json", "{\n\"cubeDirs\": [\"cubes\"],\n"+c.line+"\n}")
			expectRefusal(p, `\.nopyrc\.json:3\b`, c.want)
		})
	}
	t.Run("missing folder", func(t *testing.T) {
		p := harness.NewProject(t)
		p.Write(".nopyrc.json", "{\n\"cubeDirs\": [\"cubs\"]}")
		expectRefusal(p, `(?s)\.nopyrc\.json:2\b.*cubs.*\n.*cubes`)
	})
}

func TestManifestErrors(t *testing.T) {
	const line = `app/manifest\.mjs:2\b`
	const file = `app/manifest\.mjs`
	for name, c := range map[string]struct{ source, place, want string }{
		"syntax":              {`export default { name: ; }`, line, ``},
		"throw":               {`throw new Error('on purpose');`, line, `on purpose`},
		"undefined name":      {`export default { name: missing };`, line, `missing`},
		"missing import":      {`import './gone.mjs';`, line, `gone\.mjs`},
		"missing package":     {`import pad from 'left-pad'; pad();`, line, `left-pad`},
		"other Node module":   {`import { execSync } from 'node:child_process'; execSync('true');`, line, `child_process`},
		"writing a file":      {`import fs from 'node:fs'; fs.writeFileSync('x', '');`, line, `writeFileSync`},
		"unknown export":      {`import { Manifesto } from '@bitsquare/nopy-cubes'; export default Manifesto({});`, line, `Manifesto`},
		"no default export":   {`export const name = 'A';`, file, `default`},
		"no name":             {`export default { id: 'app' };`, file, `name`},
		"schema is no object": {`export default { name: 'A', schema: z.string() };`, file, `schema`},
		"unknown secret":      {`export default { name: 'A', secrets: ['TOKN'], schema: z.object({ TOKEN: z.string() }) };`, file, `TOKN`},
		"endless await":       {`await new Promise(() => {}); export default { name: 'A' };`, file, `never`},
		"endless recursion":   {`const f = () => f() + 1; f();`, file, `(?i)stack|recurs`},
		"dependencies throw":  {`export default { name: 'A', dependencies: () => { throw new Error('on purpose'); } };`, line, `on purpose`},
		"no list":             {`export default { name: 'A', dependencies: () => 'sound' };`, file, `dependencies`},
		"no cube in the list": {`export default { name: 'A', dependencies: () => [42] };`, file, `dependencies`},
		"hook rejects":        {`export default { name: 'A', after: [async () => { await null; throw new Error('on purpose'); }] };`, line, `on purpose`},
		"hook never ends":     {`export default { name: 'A', before: [() => new Promise(() => {})] };`, file, `never`},
		"unawaited typo":      {`export default { name: 'A', after: [({ exec }) => { exec('suond'); }] };`, file, `(?s)suond.*sound`},
		"default throws":      {`export default { name: 'A', schema: z.object({ K: z.string().default(() => { throw new Error('on purpose'); }) }) };`, line, `on purpose`},
		"required value":      {`export default { name: 'A', schema: z.object({ ONE: z.string(), TWO: z.number() }) };`, `app`, `ONE, TWO`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := harness.NewProject(t)
			p.Write("cubes/app/manifest.mjs", "import { z } from 'zod';\n"+c.source+"\n")
			p.Write("cubes/app/deploy.py", "")
			expectRefusal(p, c.place, c.want)
		})
	}
}

func TestPackageErrors(t *testing.T) {
	for name, c := range map[string]struct{ packageJSON, want string }{
		"not installed":      {``, `not installed`},
		"no cubes":           {`{}`, `cubes/.*nopy\.cubes`},
		"broken JSON":        {`{"nopy": `, `package\.json`},
		"text for a list":    {`{"nopy": {"cubes": "dist"}}`, `nopy\.cubes`},
		"number in the list": {`{"nopy": {"cubes": [1]}}`, `nopy\.cubes`},
		"empty list":         {`{"nopy": {"cubes": []}}`, `nopy\.cubes`},
		"missing folder":     {`{"nopy": {"cubes": ["dist", "gone"]}}`, `gone does not exist`},
		"a file":             {`{"nopy": {"cubes": ["package.json"]}}`, `not a folder`},
		"outside":            {`{"nopy": {"cubes": ["../../cubes"]}}`, `outside`},
		"like-named sibling": {`{"nopy": {"cubes": ["../bundle-extra"]}}`, `outside`},
		"outside by a link":  {`{"nopy": {"cubes": ["link"]}}`, `outside`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := harness.NewProject(t)
			p.Cube("app", "", "")
			p.Write(".nopyrc.json", `{"cubeDirs": ["cubes"], "cubePackages": ["bundle"]}`)
			p.Write("node_modules/bundle-extra/.keep", "")
			if c.packageJSON != "" {
				p.Write("node_modules/bundle/package.json", c.packageJSON)
				p.Write("node_modules/bundle/dist/.keep", "")
				must(t, os.Symlink("../../cubes", filepath.Join(p.Dir, "node_modules/bundle/link")))
			}
			expectRefusal(p, `\.nopyrc\.json:1\b.*bundle`, c.want)
		})
	}
}
