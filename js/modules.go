package js

import (
	"maps"
	"slices"
	"strings"

	"github.com/dop251/goja"

	"nopy/internal/suggest"
)

// members are the properties of an object made in Go. goja converts a function's arguments.
type members map[string]any

func (r *realm) object(properties members) *goja.Object {
	object := r.vm.NewObject()
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		check(object.Set(name, properties[name]))
	}
	return object
}

// module makes an object that throws for a name it lacks, where a plain one would give undefined.
func (r *realm) module(name string, properties members) *goja.Object {
	target := r.object(properties)
	var module *goja.Object
	module = r.vm.ToValue(r.vm.NewProxy(target, &goja.ProxyTrapConfig{
		Get: func(_ *goja.Object, key string, _ goja.Value) goja.Value {
			if value := target.Get(key); value != nil {
				return value
			}
			switch key {
			case "default":
				return module
			case "then", "toJSON", "__esModule": // asked of any object
			default:
				known := target.Keys()
				hint := "available: " + strings.Join(known, ", ")
				if strings.HasPrefix(name, "@") {
					hint = suggest.Hint(key, known, hint)
				}
				r.throw("%s.%s is not available in manifests\n%s", name, key, hint)
			}
			return goja.Undefined()
		},
	})).ToObject(r.vm)
	return module
}

func (r *realm) nodeModule(name string) *goja.Object {
	switch name {
	case "fs":
		return r.fsModule()
	case "fs/promises":
		return r.fsPromisesModule()
	case "path", "path/posix":
		return r.pathModule()
	case "os":
		return r.osModule()
	case "url":
		return r.urlModule()
	case "process":
		return r.processModule()
	case "console":
		return r.consoleModule()
	}
	r.throw("the module node:%s is not available in manifests\nthey can import node:fs, node:os, node:path and node:url; do other work in the deploy script", name)
	return nil
}

// installGlobals adds the globals, each built on first use, and watches the clock and random numbers.
func (r *realm) installGlobals() {
	r.vm.SetTimeSource(r.now)
	r.vm.SetRandSource(r.random)
	global := r.vm.GlobalObject()
	for name, build := range map[string]func() any{
		"console": func() any { return r.require("node:console") },
		"process": func() any { return r.require("node:process") },
		"URL":     func() any { return r.require("node:url").Get("URL") },
		"atob":    func() any { return r.atob },
		"btoa":    func() any { return r.btoa },
	} {
		set := func(call goja.FunctionCall) goja.Value {
			check(global.DefineDataProperty(name, call.Argument(0), goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_FALSE))
			return call.Argument(0)
		}
		get := func(goja.FunctionCall) goja.Value {
			return set(goja.FunctionCall{Arguments: []goja.Value{r.vm.ToValue(build())}})
		}
		check(global.DefineAccessorProperty(name, r.vm.ToValue(get), r.vm.ToValue(set), goja.FLAG_TRUE, goja.FLAG_FALSE))
	}
	r.refuseMissingCommas()
}

// refuseMissingCommas catches `'build' ['base', {}]`. JavaScript takes that for an index and gives undefined, which would drop both entries.
func (r *realm) refuseMissingCommas() {
	refuse := r.vm.ToValue(func(goja.FunctionCall) goja.Value {
		r.throw("an object is used as an index\nis a comma missing between two entries of a list?")
		return nil
	})
	for _, class := range []string{"String", "Array"} {
		prototype := property(r.vm.Get(class), "prototype").ToObject(r.vm)
		check(prototype.DefineAccessorProperty("[object Object]", refuse, nil, goja.FLAG_TRUE, goja.FLAG_FALSE))
	}
}

// markVolatile notes that the running script has looked at the world outside its source.
func (r *realm) markVolatile() { r.current.volatile = true }

// promise runs work at once, and returns its result or exception as a promise.
func (r *realm) promise(work func() goja.Value) goja.Value {
	promise, resolve, reject := r.vm.NewPromise()
	if exception := r.vm.Try(func() { check(resolve(work())) }); exception != nil {
		check(reject(exception.Value()))
	}
	return r.vm.ToValue(promise)
}

func (r *realm) nopyModule() *goja.Object {
	create := r.vm.ToValue(func(call goja.FunctionCall) goja.Value { return call.Argument(0) }).ToObject(r.vm)
	check(create.Set("create", create))
	names := members{"Manifest": create, "createManifest": create, "manifest": create, "ManifestFactory": create, "uniqid": r.uniqid, "output": r.output, "include": r.include}
	names["cubes"] = r.module("@bitsquare/nopy: cubes", names)
	return r.module("@bitsquare/nopy", names)
}

func (r *realm) uniqid(call goja.FunctionCall) goja.Value {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
	const maxLength = 1 << 16
	length := int64(5)
	if given := call.Argument(0); defined(given) {
		length = given.ToInteger()
		if !isFinite(given) || length < 0 || length > maxLength {
			r.throw("uniqid takes a length from 0 to %d", maxLength)
		}
	}
	id := make([]byte, length)
	for index := range id {
		id[index] = alphabet[int(r.random()*float64(len(alphabet)))]
	}
	return r.vm.ToValue(string(id))
}
