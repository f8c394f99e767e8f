package js

import (
	"encoding/base64"
	"net/url"
	"strings"

	"github.com/dop251/goja"
	whatwg "github.com/nlnwa/whatwg-url/url"
	"golang.org/x/text/encoding/charmap"
)

func (r *realm) urlModule() *goja.Object {
	class := r.vm.ToValue(func(call goja.ConstructorCall) *goja.Object {
		address, err := parseURL(call.Argument(0), call.Argument(1))
		if err != nil {
			panic(r.vm.NewTypeError("Invalid URL"))
		}
		r.bindURL(call.This, address)
		return nil
	}).ToObject(r.vm)
	check(class.Set("canParse", func(call goja.FunctionCall) goja.Value {
		_, err := parseURL(call.Argument(0), call.Argument(1))
		return r.vm.ToValue(err == nil)
	}))
	return r.module("url", members{
		"URL":           class,
		"fileURLToPath": r.fileURLToPath,
		"pathToFileURL": func(value goja.Value) *goja.Object {
			path := r.resolvePath(r.pathText(value))
			if strings.HasSuffix(value.String(), "/") && path != "/" {
				path += "/"
			}
			return must(r.vm.New(class, r.vm.ToValue(fileURL(path))))
		},
	})
}

func parseURL(input, base goja.Value) (*whatwg.Url, error) {
	if defined(base) {
		return whatwg.ParseRef(base.String(), input.String())
	}
	return whatwg.Parse(input.String())
}

// bindURL gives object the properties of a URL.
func (r *realm) bindURL(object *goja.Object, u *whatwg.Url) {
	href := func() string { return u.Href(false) }
	for name, accessors := range map[string][2]any{
		"protocol":     {u.Protocol, u.SetProtocol},
		"username":     {u.Username, u.SetUsername},
		"password":     {u.Password, u.SetPassword},
		"host":         {u.Host, u.SetHost},
		"hostname":     {u.Hostname, u.SetHostname},
		"port":         {u.Port, u.SetPort},
		"pathname":     {u.Pathname, u.SetPathname},
		"search":       {u.Search, u.SetSearch},
		"hash":         {u.Hash, u.SetHash},
		"href":         {href},
		"origin":       {func() string { return origin(u) }},
		"searchParams": {func() *goja.Object { return r.searchParams(u) }},
	} {
		var setter goja.Value
		if accessors[1] != nil {
			setter = r.vm.ToValue(accessors[1])
		}
		check(object.DefineAccessorProperty(name, r.vm.ToValue(accessors[0]), setter, goja.FLAG_TRUE, goja.FLAG_FALSE))
	}
	for _, name := range []string{"toString", "toJSON"} {
		check(object.DefineDataProperty(name, r.vm.ToValue(href), goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_FALSE))
	}
	check(object.SetSymbol(goja.SymToStringTag, "URL"))
}

func origin(u *whatwg.Url) string {
	if u.IsSpecialScheme() && u.Scheme() != "file" {
		return u.Protocol() + "//" + u.Host()
	}
	return "null"
}

func (r *realm) searchParams(u *whatwg.Url) *goja.Object {
	query := u.Clone().SearchParams()
	return r.module("URL.searchParams", members{
		"has": query.Has,
		"get": func(name string) any {
			if query.Has(name) {
				return query.Get(name)
			}
			return nil
		},
		"toString": u.Query,
	})
}

func fileURL(path string) string { return (&url.URL{Scheme: "file", Path: path}).String() }

func (r *realm) fileURLToPath(value goja.Value) string {
	if defined(value) {
		if u, err := whatwg.Parse(value.String()); err == nil && u.Scheme() == "file" && u.Host() == "" {
			if path, err := url.PathUnescape(u.Pathname()); err == nil {
				return path
			}
		}
	}
	panic(r.vm.NewTypeError("expected a file: URL"))
}

// atob forgives white space and missing padding, as browsers do.
func (r *realm) atob(encoded string) string {
	encoded = strings.Join(strings.FieldsFunc(encoded, func(c rune) bool { return strings.ContainsRune(" \t\n\f\r", c) }), "")
	encoding := base64.RawStdEncoding
	if len(encoded)%4 == 0 {
		encoding = base64.StdEncoding
	}
	content, err := encoding.DecodeString(encoded)
	if err != nil {
		r.throw("atob was given text that is not base64")
	}
	return r.bytesAs("latin1", content)
}

func (r *realm) btoa(plain string) string {
	content, err := charmap.ISO8859_1.NewEncoder().Bytes([]byte(plain))
	if err != nil {
		r.throw("btoa was given a character outside Latin-1")
	}
	return r.bytesAs("base64", content)
}
