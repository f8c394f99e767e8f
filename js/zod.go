package js

import (
	_ "embed"
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"github.com/dop251/goja"
	"github.com/evanw/esbuild/pkg/api"

	"nopy/internal/stamp"
	"nopy/internal/vars"
)

// builtinZod is the id of the schema module that stands in where no zod is installed.
const builtinZod = "zod"

//go:embed modules/zod.js
var builtinZodSource string

// packageID names an entry point of the zod that is installed in folder.
func packageID(specifier, folder string) string { return specifier + " " + folder }

// library compiles a zod, once for all realms, to a function that fills in module.exports.
func (e *Engine) library(id string) (*goja.Program, error) {
	return e.libraries.get(id, func() outcome[*goja.Program] {
		code := builtinZodSource
		if id != builtinZod {
			var err error
			if code, err = e.cachedBundle(id, bundleZod); err != nil {
				return outcome[*goja.Program]{err: err}
			}
		}
		return outcomeOf(compileProgram("zod", `(function(module){"use strict";`+code+epilogue))
	}).unpack()
}

func (r *realm) zodModule(id string) *goja.Object {
	program, err := r.engine.library(id)
	if err != nil {
		r.throw("%v", err)
	}
	module := r.vm.NewObject()
	invoke(must(r.vm.RunProgram(program)), nil, module)
	return module.Get("exports").ToObject(r.vm)
}

// bundleZod returns an installed zod as one script, and the files it was made from.
func bundleZod(id string) (string, []stamp.File, error) {
	specifier, folder, _ := strings.Cut(id, " ")
	inputs := []stamp.File{stamp.Take(filepath.Join(folder, "package.json"))}
	var lock sync.Mutex
	// Unless it is jitless, zod compiles code for each object schema, which in goja costs more than it saves.
	entry := fmt.Sprintf(`import * as z from %s; z.config?.({jitless: true}); module.exports = z`, vars.Text(specifier))
	options := buildOptions(strings.Replace(entry, "module.", "__module.", 1), func(build api.PluginBuild) {
		build.OnLoad(api.OnLoadOptions{Filter: ".*"}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
			lock.Lock()
			defer lock.Unlock()
			inputs = append(inputs, stamp.Take(args.Path))
			return api.OnLoadResult{}, nil
		})
	})
	options.Stdin.ResolveDir = folder // a package can import itself by name
	options.Banner = map[string]string{"js": "var __module = module;"}
	options.MinifyWhitespace, options.MinifySyntax = true, true
	result := api.Build(options)
	if len(result.Errors) > 0 {
		return "", nil, fmt.Errorf("cannot load %s from %s: %s\ninstall zod again, or remove it to use the built-in schemas", specifier, folder, result.Errors[0].Text)
	}
	return string(result.OutputFiles[0].Contents), inputs, nil
}
