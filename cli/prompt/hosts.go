package prompt

import (
	"context"
	"errors"
	"slices"
	"strings"
)

// hostKind is a row of the host picker that leads to a further question.
type hostKind struct {
	row     row
	caption caption
	prefix  string
	initial string
}

func hostKinds() []hostKind {
	return []hostKind{
		{
			row:     row{"custom…", "type an address, an ssh alias or @local"},
			caption: caption{title: "Host", description: "A name, user@host:port, an ssh alias or @local. Put commas between several."},
		},
		{
			row:     row{"docker…", "an image or a running container"},
			caption: caption{title: "Docker image or container", description: "Such as debian:12, or a container's name or id."},
			prefix:  "@docker/",
		},
		{
			row:     row{"vagrant…", "a Vagrant machine"},
			caption: caption{title: "Vagrant machine", description: "Its name in the Vagrantfile."},
			prefix:  "@vagrant/",
			initial: "default",
		},
	}
}

// hosts returns what an answer names, with the connector's prefix.
func (k hostKind) hosts(answer string) []string {
	var hosts []string
	for name := range strings.SplitSeq(answer, ",") {
		name = strings.TrimPrefix(strings.TrimSpace(name), k.prefix)
		if name != "" {
			hosts = append(hosts, k.prefix+name)
		}
	}
	return hosts
}

func (k hostKind) input(check func(host string) error) *input {
	return newInput(k.caption, k.initial, func(answer string) error {
		hosts := k.hosts(answer)
		if len(hosts) == 0 {
			return errRequired
		}
		for _, host := range hosts {
			if err := check(host); err != nil {
				return err
			}
		}
		return nil
	})
}

// Hosts returns at least one host or group: configured ones, and typed ones that pass check.
func (t *Terminal) Hosts(ctx context.Context, configured []string, check func(host string) error) ([]string, error) {
	kinds := hostKinds()
	var rows []row
	for _, host := range configured {
		rows = append(rows, row{host})
	}
	for _, kind := range kinds {
		rows = append(rows, kind.row)
	}
	picker := newPicker("Which hosts?", rows, errors.New("choose at least one host; custom… takes one that is not listed"))
	if err := t.ask(ctx, "", picker); err != nil {
		return nil, err
	}
	var hosts []string
	for _, n := range picker.chosen() {
		named := []string(rows[n])
		if n >= len(configured) {
			kind := kinds[n-len(configured)]
			input := kind.input(check)
			if err := t.ask(ctx, "", input); err != nil {
				return nil, err
			}
			named = kind.hosts(input.text())
		}
		for _, host := range named {
			if !slices.Contains(hosts, host) {
				hosts = append(hosts, host)
			}
		}
	}
	t.recap("Hosts", hosts)
	return hosts, nil
}
