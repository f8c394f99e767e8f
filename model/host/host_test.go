package host_test

import (
	"net"
	"strconv"
	"strings"
	"testing"
	"unicode"

	"nopy/model/host"
)

func TestParse(t *testing.T) {
	for _, want := range []host.Host{
		{Spec: "web-01", Name: "web-01"},
		{Spec: "root@web:2222", Name: "web", User: "root", Port: 2222},
		{Spec: "me@corp.example@web", Name: "web", User: "me@corp.example"},
		{Spec: "::1", Name: "::1"},
		{Spec: "[::1]", Name: "::1"},
		{Spec: "root@[fe80::1%eth0]:22", Name: "fe80::1%eth0", User: "root", Port: 22},
		{Spec: "@docker/debian:12", Name: "@docker/debian:12"},
	} {
		if got, err := host.Parse(want.Spec); got != want {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
	}
	for _, spec := range []string{"", "root@", ":22", "web:", "web:0", "web:65536", "web:ssh", "--version", "-l@web", "[-x]:22", "a b", "a,b", "a\n"} {
		if got, err := host.Parse(spec); err == nil {
			t.Errorf("%q is read as %+v", spec, got)
		}
	}
}

// A host's parts are one harmless word each, and written out again they are the same host.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{"web", "root@web:22", "a@b@[::1]:022", "::1", "[[::1]]", "@local", "hosts.py", "-x", "a:b:c"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, spec string) {
		got, err := host.Parse(spec)
		if err != nil || host.IsInventory(spec) || spec[0] == '@' {
			return
		}
		for _, part := range []string{got.Name, got.User} {
			if !strings.Contains(spec, part) || strings.HasPrefix(part, "-") || strings.ContainsFunc(part, func(r rune) bool { return r == ',' || unicode.IsSpace(r) || unicode.IsControl(r) }) {
				t.Fatalf("%q is read as %+v", spec, got)
			}
		}
		if got.Name == "" || got.Port < 0 || got.Port > 65535 || !got.GoesBy(spec) || !got.IsPlainSSH() {
			t.Fatalf("%q is read as %+v", spec, got)
		}
		if strings.ContainsAny(got.Name, "[]") {
			return // no address can be written with it
		}
		written := "user@" + net.JoinHostPort(got.Name, strconv.Itoa(max(got.Port, 1)))
		if again, err := host.Parse(written); again != (host.Host{Spec: written, Name: got.Name, User: "user", Port: max(got.Port, 1)}) {
			t.Fatalf("%q is read as %+v, %v", written, again, err)
		}
	})
}
