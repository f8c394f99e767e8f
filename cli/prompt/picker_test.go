package prompt

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func catalogue(size int) []Choice {
	choices := make([]Choice, size)
	for i := range choices {
		choices[i] = Choice{fmt.Sprintf("app:c%03d", i), fmt.Sprintf("Service number %d", i), "./cubes"}
	}
	choices[size-2] = Choice{"web:nginx-extras", "Modules for nginx", "@acme/web"}
	choices[size-1] = Choice{"web:nginx", "The web server", "@acme/web"}
	return choices
}

func TestCubes(t *testing.T) {
	for name, c := range map[string]struct {
		keys string
		want []string
	}{
		"enter takes the highlighted":   {down + enter, []string{"app:c001"}},
		"ticks outrank the highlight":   {" " + down + down + " " + down + enter, []string{"app:c000", "app:c002"}},
		"ticks outlast filters":         {"c150 " + wipe + "C007 " + enter, []string{"app:c150", "app:c007"}},
		"an exact id comes first":       {"web:nginx" + enter, []string{"web:nginx"}},
		"names match":                   {"server" + enter, []string{"web:nginx"}},
		"sources match":                 {"/acme" + enter, []string{"web:nginx-extras"}},
		"the end of the list":           {end + enter, []string{"web:nginx"}},
		"no match chooses nothing":      {"zzz" + down + " " + enter, []string{}},
		"an unticked cube is not taken": {"  " + enter, []string{}},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := converse(newPerson(t), func(term *Terminal) ([]string, error) {
				return term.Cubes(t.Context(), catalogue(200))
			}, "Which cubes?", c.keys)
			expect(t, got, err, c.want)
		})
	}
}

func TestHosts(t *testing.T) {
	check := func(host string) error {
		if strings.Contains(host, " ") {
			return errors.New("no-spaces")
		}
		return nil
	}
	for name, c := range map[string]struct{ script, want []string }{
		"highlighted":  {[]string{enter}, []string{"web"}},
		"several":      {[]string{" " + down + " " + enter}, []string{"web", "docker"}},
		"at least one": {[]string{"zzz" + enter, "least", wipe + enter}, []string{"web"}},
		"docker":       {[]string{"image" + enter, "Such", enter, "required", "debian:12" + enter}, []string{"@docker/debian:12"}},
		"vagrant":      {[]string{"vagrant" + enter, "Vagrantfile", enter}, []string{"@vagrant/default"}},
		"custom": {
			[]string{" custom " + enter, "commas", "a b" + enter, "no-spaces", wipe + "ann@db:22, web" + enter},
			[]string{"web", "ann@db:22"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := converse(newPerson(t), func(term *Terminal) ([]string, error) {
				return term.Hosts(t.Context(), []string{"web", "docker"}, check)
			}, append([]string{"Which hosts?"}, c.script...)...)
			expect(t, got, err, c.want)
		})
	}
}
