package js

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"
	"github.com/evanw/esbuild/pkg/api"
	"github.com/go-sourcemap/sourcemap"

	"nopy/internal/stamp"
	"nopy/internal/suggest"
	"nopy/model/vars"
)

// providedSpace is esbuild's namespace for the modules that a realm supplies.
const providedSpace = "provided"

// bundler joins a module and all it imports. It resolves and reads files itself,
// to stamp them first, and because esbuild's resolver lists every parent folder.
type bundler struct {
	engine *Engine
	lock   sync.Mutex // esbuild calls back from many goroutines
	script *script
}

// buildOptions asks for JavaScript that goja can run, with entry as the main module.
func buildOptions(entry string, plugin func(api.PluginBuild)) api.BuildOptions {
	return api.BuildOptions{
		Stdin:         &api.StdinOptions{Contents: entry},
		Plugins:       []api.Plugin{{Name: "nopy", Setup: plugin}},
		Bundle:        true,
		Format:        api.FormatESModule, // the only format with top-level await
		Platform:      api.PlatformNode,
		Target:        api.ES2022,
		Supported:     map[string]bool{"async-generator": false, "for-await": false, "dynamic-import": false, "hashbang": false},
		TsconfigRaw:   "{}",
		LegalComments: api.LegalCommentsNone,
		AbsWorkingDir: "/",
		Outfile:       "/bundle.js",
	}
}

func (e *Engine) bundle(s *script, maps api.SourceMap) api.BuildResult {
	b := &bundler{engine: e, script: s}
	options := buildOptions(`import * as main from "main"; __nopy.exports.default = main.default`, func(build api.PluginBuild) {
		build.OnResolve(api.OnResolveOptions{Filter: ".*"}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
			return b.resolve(build, args), nil
		})
		build.OnLoad(api.OnLoadOptions{Filter: ".*"}, b.load)
	})
	options.Define = map[string]string{"import.meta": "__nopy_meta"}
	options.PreserveSymlinks = true // resolve follows them, to record each
	options.TreeShaking = api.TreeShakingFalse
	options.Sourcemap = maps
	options.SourcesContent = api.SourcesContentExclude
	return api.Build(options)
}

func (e *Engine) compileBundle(s *script) error {
	result := e.bundle(s, api.SourceMapNone)
	if len(result.Errors) > 0 {
		return s.buildError(result.Errors[0])
	}
	code := string(result.OutputFiles[0].Contents)
	// For import(`./${name}.mjs`) esbuild takes whichever files match today.
	s.volatile = s.volatile || strings.Contains(code, "__glob(")
	program, err := compileProgram(scriptName, restoreLet(prologue+code+epilogue, s.lexical), e.origins)
	if err == nil {
		s.main = &module{program: program}
		return nil
	}
	fault := goja.CompilerError{Message: err.Error()}
	if list, ok := errors.AsType[parser.ErrorList](err); ok {
		fault = goja.CompilerError(*list[0])
	} else if syntax, ok := errors.AsType[*goja.CompilerSyntaxError](err); ok {
		fault = syntax.CompilerError
	}
	var places []place
	if fault.File != nil {
		at := fault.File.Position(fault.Offset)
		places = e.locate(s, []place{{line: at.Line, column: at.Column}})
	}
	return s.errorAt(places, "unsupported JavaScript: "+fault.Message)
}

func (b *bundler) resolve(build api.PluginBuild, args api.OnResolveArgs) api.OnResolveResult {
	if args.PluginData == b {
		return api.OnResolveResult{} // the call below, which is for esbuild's own resolver
	}
	if args.Importer == "<stdin>" {
		return api.OnResolveResult{Path: b.script.realPath}
	}
	if args.Kind == api.ResolveJSRequireCall && filepath.Ext(args.Importer) == ".mjs" {
		return api.OnResolveResult{Path: args.Path, External: true} // so it fails when it is called, as in Node
	}
	if result, done := b.resolveAlone(args); done {
		return result
	}
	found := build.Resolve(args.Path, api.ResolveOptions{ResolveDir: args.ResolveDir, Kind: args.Kind, PluginData: b})
	if found.External { // one of Node's own modules; the realm refuses it by name
		return api.OnResolveResult{Path: "node:" + args.Path, Namespace: providedSpace}
	}
	b.lock.Lock()
	defer b.lock.Unlock()
	if found.Path == "" { // esbuild reports the failure, unless the import is inside a try block
		b.script.volatile = true
		return api.OnResolveResult{}
	}
	b.engine.dependOnFolder(b.script, filepath.Dir(found.Path)) // an export of x.js may have led to x.ts
	return api.OnResolveResult{Path: b.engine.open(b.script, found.Path)}
}

// resolveAlone settles provided modules and exact paths. For any other import
// it records the files that decide where esbuild's resolver will end up.
func (b *bundler) resolveAlone(args api.OnResolveArgs) (result api.OnResolveResult, done bool) {
	b.lock.Lock()
	defer b.lock.Unlock()
	if id, ok := b.engine.provided(b.script, args.Path, args.ResolveDir); ok {
		return api.OnResolveResult{Path: id, Namespace: providedSpace}, true
	}
	path, isPath := b.engine.fileOf(args.Path, args.ResolveDir)
	if !isPath {
		b.engine.dependOnPackage(b.script, args.Path, args.ResolveDir)
		return result, false
	}
	if !isFile(path) {
		if decoded, err := url.PathUnescape(path); err == nil && isFile(decoded) {
			b.script.depend(stamp.Take(path))
			path = decoded // to Node a specifier is a URL
		}
	}
	realPath := b.engine.open(b.script, path)
	if isFile(realPath) {
		return api.OnResolveResult{Path: realPath}, true
	}
	b.engine.dependOnCandidates(b.script, path)
	return result, false
}

// kitModules are the files in cubekit that a manifest can import.
var kitModules = map[string]string{"nopy:cubekit": "fields.mjs", "nopy:cubekit/releases": "releases.mjs"}

// fileOf returns the file that an import names, unless it names a package.
func (e *Engine) fileOf(specifier, dir string) (path string, ok bool) {
	if file, isKit := kitModules[specifier]; isKit && e.options.Kit != nil {
		kit, err := e.options.Kit()
		return filepath.Join(kit, "cubekit", file), err == nil
	}
	return importedPath(specifier, dir)
}

func importedPath(specifier, dir string) (path string, ok bool) {
	specifier = strings.TrimPrefix(specifier, "file://")
	if filepath.IsAbs(specifier) {
		return filepath.Clean(specifier), true
	}
	first, _, _ := strings.Cut(specifier, "/")
	return filepath.Join(dir, specifier), first == "." || first == ".."
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func (b *bundler) load(args api.OnLoadArgs) (api.OnLoadResult, error) {
	if args.Namespace == providedSpace {
		// esbuild copies own properties and keeps the prototype, which is left to explain unknown names.
		stub := fmt.Sprintf("const m = __nopy.require(%s); module.exports = {__proto__: m, ...m, __esModule: false}", vars.Text(args.Path))
		return api.OnLoadResult{Contents: &stub}, nil
	}
	file := stamp.Take(args.Path)
	source, err := readSource(args.Path)
	b.lock.Lock()
	defer b.lock.Unlock()
	b.script.depend(file)
	b.script.needsOwnRealm = b.script.needsOwnRealm || mayChangeObjects(source) && !b.engine.isInCache(args.Path)
	result := api.OnLoadResult{Contents: &source, ResolveDir: filepath.Dir(args.Path), Loader: api.LoaderJS}
	switch filepath.Ext(args.Path) {
	case ".json":
		result.Loader = api.LoaderJSON
		return result, err
	case ".sh":
		result.Loader = api.LoaderText
		return result, err
	case ".ts", ".mts", ".cts":
		result.Loader = api.LoaderTS
	}
	if !strings.Contains(args.Path, "/node_modules/") {
		b.script.noteDeclarations(source)
	}
	if strings.HasPrefix(source, "#!") {
		source = "//" + source[2:]
	}
	if strings.Contains(source, "import.meta") {
		source = fmt.Sprintf("const __nopy_meta = {url: %s, filename: %s, dirname: %s};",
			vars.Text(fileURL(args.Path)), vars.Text(args.Path), vars.Text(result.ResolveDir)) + source
	}
	return result, err
}

func (s *script) buildError(message api.Message) error {
	var places []place
	if at := message.Location; at != nil && at.File != "<stdin>" {
		places = append(places, place{file: filepath.Join("/", at.File), line: at.Line})
	}
	text := message.Text
	if cause, ok := message.Detail.(error); ok {
		return s.errorAt(places, cause.Error())
	}
	text = strings.ToLower(text[:1]) + text[1:]
	if quoted, ok := strings.CutPrefix(text, "could not resolve "); ok && len(places) > 0 {
		text += "\n" + missingImportHint(strings.Trim(quoted, `"`), filepath.Dir(places[0].file))
	} else if message.Location != nil && message.Location.Suggestion != "" && strings.HasPrefix(text, "no matching export") {
		text += fmt.Sprintf("\ndid you mean %q?", message.Location.Suggestion)
	}
	return s.errorAt(places, text)
}

func missingImportHint(specifier, dir string) string {
	path, isPath := importedPath(specifier, dir)
	if !isPath {
		return "install the package in the project's node_modules"
	}
	return missingFileHint(path, "there is no file "+path)
}

func missingFileHint(path, fallback string) string {
	entries, _ := os.ReadDir(filepath.Dir(path)) // no folder, no suggestion
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return suggest.Hint(filepath.Base(path), names, fallback)
}

// locate maps places in a bundle to its source files. It bundles again for the
// source map, so that only a failure pays for one.
func (e *Engine) locate(s *script, stack []place) []place {
	if len(stack) == 0 || stack[0].file != "" {
		return stack
	}
	result := e.bundle(&script{realPath: s.realPath}, api.SourceMapExternal)
	if len(result.Errors) > 0 {
		return nil
	}
	mapping, err := sourcemap.Parse("", result.OutputFiles[0].Contents)
	if err != nil {
		return nil
	}
	var places []place
	for _, at := range stack {
		source, _, line, _, _ := mapping.Source(at.line, at.column-1)
		if file, err := url.PathUnescape(source); err == nil && isFile(filepath.Join("/", file)) {
			places = append(places, place{file: filepath.Join("/", file), line: line})
		}
	}
	return places
}
