//go:build library

package library

import "testing"

// modernize runs `apt modernize-sources`. For an apt that lacks it, it writes what apt 3.0 does to one list.
func (h *host) modernize(vendor string) {
	h.Helper()
	h.sh(`if dpkg --compare-versions "$(dpkg-query -W -f '${Version}' apt)" ge 3; then exec apt modernize-sources -y; fi
		cd /etc/apt/sources.list.d
		[ ! -e ` + vendor + `.sources ] || echo >>` + vendor + `.sources
		sed -En 's|^deb .*signed-by=(.*)\] (\S+) (\S+) ?(.*)|Types: deb\nURIs: \2/\nSuites: \3\nComponents: \4\nSigned-By: \1|p' ` + vendor + `.list >>` + vendor + `.sources
		mv ` + vendor + `.list ` + vendor + `.list.bak`)
}

func TestRepositoryAsSources(t *testing.T) {
	h := boot(t, "root")
	vendor := h.standIn()
	vendor.repository("nodejs.org/public", "stable", "main", "key", map[string]files{"tool": nil})
	repo := func(suite string) []string {
		return []string{"apt:repo", "REPO_NAME=extra", "REPO_URL=https://nodejs.org/public", "SUITE=" + suite, "KEY_URL=https://nodejs.org/public/key"}
	}
	const (
		file  = "/etc/apt/sources.list.d/extra.sources"
		found = "find /etc/apt -name '*extra*' -printf '%f\\n' | sort"
		// What apt itself makes of the files.
		suites = "apt-get indextargets --no-release-info --format '$(SITE) $(RELEASE)' | grep nodejs.org | sort -u"
	)

	h.ends("changed", repo("stable")...)
	h.modernize("extra")
	h.removes("- Signed-By: /etc/apt/keyrings/nopy-extra.gpg", repo("stable")...)
	h.expect(found, "")

	// Another's stanza for the same repository, in a file of the same name.
	const other = "# mine\ntypes: deb\nURIs: https://nodejs.org/elsewhere\n https://nodejs.org/public/\nSuites: old stable\nComponents: main"
	h.put(file, other)
	h.refuses("is in "+file+" already", repo("stable")...)
	h.put(file, other+"\nEnabled: no")
	h.ends("changed", repo("stable")...)
	h.modernize("extra")
	h.previews("+ Suites: dists/stable/", repo("dists/stable/")...)
	h.expect(found, "extra.list.bak\nextra.sources\nnopy-extra.gpg")
	h.expect(suites, "https://nodejs.org/public dists/stable/")
	h.install("tool")
	h.keeps("cat "+file, func() { h.refuses("does not have a Release file", repo("missing")...) })

	// An upgrade of the release switches the stanza off, and an older nopy adds a list beside it.
	h.sh("echo 'Enabled: no' >>" + file + "; cd /etc/apt/sources.list.d; cp extra.list.bak extra.list")
	h.converges(repo("stable")...)
	h.expect(found, "extra.list.bak\nextra.sources\nnopy-extra.gpg")
	h.expect(suites, "https://nodejs.org/public stable")

	h.removes("- Suites: stable", repo("stable")...)
	h.expect(found+"; cat "+file, "extra.sources\n"+other+"\nEnabled: no")
}
