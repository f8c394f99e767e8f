//go:build library

package library

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestGitClone(t *testing.T) {
	forEachLogin(t, func(h *host) {
		const repo = "REPO=/home/bob/upstream/shop.git"
		h.sh("useradd -m bob")
		h.refuses("does not appear to be a git repository", "git:clone", "USER=bob", repo)
		asBob := func(script string) {
			h.Helper()
			h.sh(`runuser -u bob -- sh -ec 'cd; commit() { echo $1 >page; git add page; git commit -qm $1; }
				` + script + `'`)
		}
		asBob(`git config --global user.name bob; git config --global user.email bob@example.test
			git init -qb trunk upstream/shop.git; cd upstream/shop.git
			commit one; git tag -am first 1.10; git switch -qc next; commit preview; git switch -q trunk; commit two`)

		h.previews("Check out the default branch", "git:clone", "USER=bob", repo)
		h.expect("cat ~bob/shop/page; stat -c %U ~bob/shop/page", "two\nbob")
		asBob("cd upstream/shop.git; commit three")
		for _, step := range [][2]string{{"", "three"}, {"1.10", "one"}, {"next", "preview"}} {
			h.converges("git:clone", "USER=bob", repo, "APP=shop", "BRANCH="+step[0])
			h.expect("cat ~bob/shop/page", step[1])
		}
		h.ends("changed", "git:clone", "USER=bob", repo, "APP=/srv/shop", "BRANCH=1.10")
		h.expect("cat /srv/shop/page", "one")

		h.refuses("has no branch or tag nxet", "git:clone", "USER=bob", repo, "BRANCH=nxet")
		h.refuses("is not a clone of", "git:clone", "USER=bob", "REPO=/srv/shop", "APP=shop")
		asBob("echo edited >shop/page")
		h.refuses("local changes", "git:clone", "USER=bob", repo)
		h.removal().ends("unchanged", "git:clone", "USER=bob", repo)
		h.removal().refuses("is not a clone of", "git:clone", "USER=bob", "REPO=/srv/shop", "PURGE=true")
		h.expect("cat ~bob/shop/page", "edited")

		h.removes("Delete the clone", "git:clone", "USER=bob", repo, "PURGE=true")
		h.removal().ends("changed", "git:clone", "USER=bob", repo, "APP=/srv/shop", "PURGE=true")
		h.expect("ls ~bob; ls /srv", "upstream\ndebs")
	})
}

func TestGitCloneWithAToken(t *testing.T) {
	h := boot(t, "admin")
	h.standIn().script("nodejs.org/private", `git init -q work; cd work; echo one >page; git add page
		git -c user.name=bob -c user.email=bob@example.test commit -qm one
		git clone -q --bare . ../shop.git; git -C ../shop.git update-server-info`)
	h.sh("useradd -m bob")
	clone := []string{"git:clone", "USER=bob", "REPO=https://bob@nodejs.org/private/shop.git"}
	h.refuses("terminal prompts disabled", clone...)
	h.with("NOPY_SECRET_GIT_TOKEN", privateToken).converges(clone...)
	h.expect("cat ~bob/shop/page; grep -rl Zebra77 ~bob || true", "one")
	h.neverSent("Zebra77", "git clone")
}

func dockerPackages() map[string]files {
	return map[string]files{
		"docker-ce": {
			"usr/lib/systemd/system/docker.service": daemon,
			"DEBIAN/postinst":                       "#!/bin/sh\ngroupadd -f docker\n",
			"DEBIAN/prerm":                          "#!/bin/sh\nsystemctl stop docker\n",
		},
		"docker-ce-cli": nil, "containerd.io": nil, "docker-buildx-plugin": nil, "docker-compose-plugin": nil,
	}
}

func TestDocker(t *testing.T) {
	forEachLogin(t, func(h *host) {
		name, release, other := "debian", h.release(), "ubuntu"
		if h.login == "admin" {
			name, release, other = "ubuntu", "noble", "debian"
			h.sh(`printf 'ID=linuxmint\nID_LIKE="ubuntu debian"\nVERSION_CODENAME=wilma\nUBUNTU_CODENAME=noble\n' >/usr/lib/os-release`)
		}
		h.standIn().repository("download.docker.com/linux/"+name, release, "stable", "gpg", dockerPackages())
		h.sh("useradd bob")

		h.refuses("the host runs "+name+" "+release, "runtime:docker", "DISTRO="+other)
		h.previews("+ deb [arch=", "runtime:docker", "USERS=bob")
		h.expect("systemctl is-active docker; id -nG bob", "active\nbob docker")

		// As Docker's own instructions would have left it.
		h.sh("cd /etc/apt/sources.list.d; mv docker.list mine.list")
		h.ends("unchanged", "runtime:docker", "DISTRO="+name)

		h.sh("cd /etc/apt/sources.list.d; mv mine.list docker.list; mkdir -p /var/lib/docker/volumes")
		h.removes("- deb [arch=", "runtime:docker", "USERS=bob")
		h.expect("id -nG bob; find /etc/apt -name 'docker*'; ls /var/lib/docker; "+installedPackages+" | grep docker || true", "bob\nvolumes")
		h.put("/usr/local/bin/dockerd", "")
		h.removal().refuses("refusing to delete /var/lib/docker", "runtime:docker", "PURGE=true")
		h.sh("rm /usr/local/bin/dockerd")
		h.removal().ends("changed", "runtime:docker", "PURGE=true")
		h.sh("test ! -e /var/lib/docker")
	})
}

// npm keeps one empty file a package.
const npm = `#!/bin/sh
mark=$4/installed-$(echo "${5%@latest}" | tr / +)
case $1 in install) touch "$mark" ;; ls) test -e "$mark" ;; *) exit 2 ;; esac
`

// publishNode returns the checksum of a new release's archive. Newer releases come first.
func (s standIn) publishNode(version, line string) string {
	tree := filepath.Join(s.folder, "trees", version)
	writeFile(s.h.T, tree+"/bin/node", "#!/bin/sh\necho "+version+"\n")
	writeFile(s.h.T, tree+"/bin/npm", npm)
	return s.script("nodejs.org/dist", `[ -e index.tab ] || echo version >index.tab
		printf '%s\t-\t-\t-\t-\t-\t-\t-\t-\t%s\t-\n' "$1" "$2" >>index.tab
		mkdir "$1"; cd "$1"
		for architecture in arm64 x64; do tar -czf "node-$1-linux-$architecture.tar.gz" -C "$3/.." "$1"; done
		sha256sum *.tar.gz >SHASUMS256.txt
		tail -n 1 SHASUMS256.txt | cut -d ' ' -f 1`, version, line, tree)
}

func TestNode(t *testing.T) {
	forEachLogin(t, func(h *host) {
		vendor := h.standIn()
		vendor.publishNode("v25.0.0", "-")
		vendor.publishNode("v22.20.0", "Jod")
		sum := vendor.publishNode("v22.2.0", "-")
		vendor.publishNode("v20.0.0", "Iron")
		vendor.script("nodejs.org/dist/v20.0.0", `for archive in *.gz; do cp ../v25.0.0/*x64.tar.gz "$archive"; done`)
		h.sh("useradd -m -s /bin/bash bob; cp -r /root/.ssh ~bob; chown -R bob: ~bob")

		h.previews("+ export PATH=", "runtime:nodevm", "USER=bob", "ALIAS=shop", "GLOBAL_PACKAGES=pm2@latest, @scope/tool@1.2")
		h.expect("cd ~bob/.nodevm; aliases/shop/bin/node; ls current | grep installed",
			"v22.20.0\ninstalled-@scope+tool@1.2\ninstalled-pm2")

		h.keeps("ls -A ~bob/.nodevm ~bob/.nodevm/versions; ~bob/.nodevm/current/bin/node", func() {
			h.refuses("does not match its checksum", "runtime:nodevm", "USER=bob", "VERSION=v20.0.0")
			h.refuses("does not match its checksum", "runtime:nodevm", "USER=bob", "VERSION=latest", "SHA256="+sum)
			h.refuses("has no Node.js 2", "runtime:nodevm", "USER=bob", "VERSION=2")
		})
		h.ends("changed", "runtime:nodevm", "USER=bob", "VERSION=22.2", "SHA256="+sum)
		if got := h.asUser("bob", h.key, "node; .nodevm/aliases/shop/bin/node"); got != "v22.2.0\nv22.20.0" {
			h.Errorf("a command over SSH finds %q", got)
		}

		h.removal().converges("runtime:nodevm", "USER=bob", "VERSION=22.2")
		h.expect("~bob/.nodevm/current/bin/node", "v22.20.0")
		h.removes("- export PATH=", "runtime:nodevm", "USER=bob")
		h.expect("diff -r /etc/skel ~bob || true", "Only in /home/bob: .ssh")
	})
}

func TestNodeInEveryShell(t *testing.T) {
	h := boot(t, "root")
	h.standIn().publishNode("v22.20.0", "Jod")
	h.install("fish tcsh zsh")
	for _, shell := range []string{"bash", "dash", "fish", "tcsh", "zsh"} {
		h.sh("useradd -m -s /usr/bin/" + shell + " " + shell)
		h.converges("runtime:nodevm", "USER="+shell)
		if got := h.sh("echo node | su - " + shell); !strings.HasSuffix(got, "v22.20.0") {
			t.Errorf("a login to %s finds %q", shell, got)
		}
		h.removal().ends("changed", "runtime:nodevm", "USER="+shell)
		h.expect("grep -rl nodevm /home/"+shell+" || true", "")
	}
}
