package js

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/dop251/goja"
	"github.com/evanw/esbuild/pkg/api"
	"github.com/tidwall/gjson"

	"nopy/internal/stamp"
	"nopy/model/vars"
)

// builtinZod is the id of the schema module that stands in where no zod is
// installed. Each of its files is a CommonJS module whose id is its path.
const builtinZod = "modules/zod/index.js"

//go:embed modules/zod/*.js modules/zod/lazy/*.js
var builtinZodFiles embed.FS

// commonNames need a quarter of zod 4's code. The rest, mostly translations, is
// a second bundle, loaded when a manifest asks for any other name. zod 4 lets
// the schemas of two copies mix.
const commonNames = `any array base64 boolean cidrv4 cidrv6 coerce config custom discriminatedUnion email enum
	globalRegistry hostname int ipv4 ipv6 iso lazy literal looseObject NEVER null nullable number object optional
	preprocess record strictObject string stringbool tuple union unknown url uuid ZodError ZodIssueCode`

// wholePrefix starts the id of that second bundle.
const wholePrefix = "whole:"

// packageID names an entry point of the zod that is installed in folder.
func packageID(specifier, folder string) string { return specifier + " " + folder }

// builtinPrograms holds the compiled files of the built-in zod, for all engines.
var builtinPrograms fallibleMemo[*goja.Program]

// library compiles a zod, once for all realms, to a function that fills in module.exports.
func (e *Engine) library(id string) (*goja.Program, error) {
	if strings.HasPrefix(id, path.Dir(builtinZod)) {
		return compileOnce(&builtinPrograms, id, builtinSource)
	}
	return compileOnce(e.libraries, id, e.cachedBundle)
}

func compileOnce(programs *fallibleMemo[*goja.Program], id string, source func(id string) (string, error)) (*goja.Program, error) {
	return programs.get(id, func() (*goja.Program, error) {
		code, err := source(id)
		if err != nil {
			return nil, err
		}
		return compileProgram("zod", `(function(module,require){"use strict";`+code+epilogue, nil)
	})
}

func builtinSource(id string) (string, error) {
	code, err := builtinZodFiles.ReadFile(id)
	return string(code), err
}

// PrepareSchemas compiles, in the background, the files of the built-in zod that every manifest with a schema needs.
func PrepareSchemas() {
	go func() {
		for _, id := range must(fs.Glob(builtinZodFiles, path.Dir(builtinZod)+"/*.js")) {
			must(compileOnce(&builtinPrograms, id, builtinSource))
		}
	}()
}

func (r *realm) zodModule(id string) *goja.Object {
	program, err := r.engine.library(id)
	if err != nil {
		r.throw("%v", err)
	}
	module := r.object(members{"whole": func() *goja.Object { return r.require(wholePrefix + id) }})
	require := func(call goja.FunctionCall) goja.Value {
		return r.require(path.Join(path.Dir(id), call.Argument(0).String()))
	}
	invoke(must(r.vm.RunProgram(program)), nil, module, r.vm.ToValue(require))
	return module.Get("exports").ToObject(r.vm)
}

// zodEntry returns the main module of a bundle of zod. Unless it is jitless,
// zod compiles code for each object schema, which in goja costs more than it saves.
func zodEntry(specifier string, whole bool) string {
	entry := fmt.Sprintf(`import * as zod from %s; zod.config?.({jitless: true});`, vars.Text(specifier))
	if whole {
		return entry + `__module.exports = zod`
	}
	entry += `const z = __module.exports = {__proto__: new Proxy({}, {
		get: (base, name) => typeof name === "symbol" || name in base || name === "then" ? base[name] : __module.whole()[name],
		has: (base, name) => name in base || name in __module.whole(),
	})};`
	for name := range strings.FieldsSeq(commonNames) {
		entry += fmt.Sprintf("z.%s = zod.%s;", name, name)
	}
	return entry + `z.z = z.default = z`
}

// bundleZod returns an installed zod as one script, and the files it was made from.
func bundleZod(id string) (string, []stamp.File, error) {
	id, whole := strings.CutPrefix(id, wholePrefix)
	specifier, folder, _ := strings.Cut(id, " ")
	inputs := []stamp.File{stamp.Take(filepath.Join(folder, "package.json"))}
	description, err := readSource(inputs[0].Path)
	if err != nil {
		return "", nil, err
	}
	legacy := specifier == "zod/v3" || specifier == "zod" && strings.HasPrefix(gjson.Get(description, "version").Str, "3.")
	var lock sync.Mutex
	options := buildOptions(zodEntry(specifier, whole || legacy), func(build api.PluginBuild) {
		build.OnLoad(api.OnLoadOptions{Filter: ".*"}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
			lock.Lock()
			defer lock.Unlock()
			inputs = append(inputs, stamp.Take(args.Path))
			return api.OnLoadResult{}, nil
		})
	})
	options.Stdin.ResolveDir = folder                                  // a package can import itself by name
	options.Banner = map[string]string{"js": "var __module = module;"} // esbuild takes `module` for CommonJS
	options.MinifyWhitespace, options.MinifySyntax = true, true
	result := api.Build(options)
	if len(result.Errors) > 0 {
		return "", nil, fmt.Errorf("cannot load %s from %s: %s\ninstall zod again, or remove it to use the built-in schemas", specifier, folder, result.Errors[0].Text)
	}
	return string(result.OutputFiles[0].Contents), inputs, nil
}
