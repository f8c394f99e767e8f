// Package host reads what users write after --host.
package host

import (
	"cmp"
	"fmt"
	"net"
	"strconv"
	"strings"
	"unicode"
)

// Host is one target of a run.
type Host struct {
	// Spec is the host as the user wrote it; an inventory's path is absolute.
	Spec string
	// Name is what pyinfra is given: Spec less any user and port.
	Name string
	User string
	Port int
}

// Auth says how to log in over SSH. A user or port written into a Host wins over it.
type Auth struct {
	UsePassword bool
	User        string
	Port        int
	KeyFile     string
}

// Parse reads a name, user@host:port, an ssh alias, a connector or an inventory's path.
func Parse(spec string) (Host, error) {
	invalid := func(why string) (Host, error) {
		return Host{}, fmt.Errorf("invalid host %q: %s\nwrite a name, user@host:port, a connector such as @local, or an inventory file", spec, why)
	}
	host := Host{Spec: spec, Name: spec}
	switch {
	case IsInventory(spec):
		return host, nil
	case strings.ContainsFunc(spec, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) || r == ',' }):
		return invalid("it holds a space, a comma or a control character")
	case strings.HasPrefix(spec, "@"):
		return host, nil
	}
	if at := strings.LastIndex(spec, "@"); at >= 0 {
		host.User = spec[:at]
		host.Name = spec[at+1:]
	}
	if name, port, err := net.SplitHostPort(host.Name); err == nil {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return invalid("its port is not a number from 1 to 65535")
		}
		host.Name = name
		host.Port = int(number)
	} else if strings.Contains(host.Name, ":") {
		host.Name = strings.Trim(host.Name, "[]")
	}
	if host.Name == "" || strings.HasPrefix(host.Name, "-") || strings.HasPrefix(host.User, "-") {
		return invalid("a name cannot be empty or start with a dash")
	}
	return host, nil
}

// GoesBy reports whether a name in the config means this host. The name may
// leave out the port, and its user does not matter: it is the same machine.
func (h Host) GoesBy(name string) bool {
	other, err := Parse(name)
	return err == nil && other.Name == h.Name && (other.Port == 0 || other.Port == cmp.Or(h.Port, 22))
}

// WithPort returns the host with that port, unless it names its own.
func (h Host) WithPort(port int) Host {
	h.Port = cmp.Or(h.Port, port)
	return h
}

// OwnsAuth reports whether the host is a connector that needs no login from nopy.
func (h Host) OwnsAuth() bool {
	connector, _, _ := strings.Cut(h.Name, "/")
	return strings.HasPrefix(connector, "@") && !strings.HasSuffix(connector, "ssh") && connector != "@terraform"
}

// IsPlainSSH reports whether the host is one machine that pyinfra reaches over SSH by name.
func (h Host) IsPlainSSH() bool { return !strings.HasPrefix(h.Name, "@") && !IsInventory(h.Name) }

// BuildsImage reports whether pyinfra may commit a container image after each step.
func (h Host) BuildsImage() bool {
	return strings.HasPrefix(h.Name, "@docker/") || strings.HasPrefix(h.Name, "@podman/")
}
