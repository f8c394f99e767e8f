//go:build library

package library

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"time"
)

var vendors = []string{"pkgs.tailscale.com", "download.docker.com", "dl.cloudsmith.io", "nodejs.org"}

// privateToken is the password of bob for all that is under /private.
const privateToken = `Zebra77 "$x'`

// aptToken is that of the user apt, and has no space, which apt cannot send.
const aptToken = `Zebra77$x:@/`

// standIn is a web server of the tests that the host takes for each vendor's.
// It serves https://NAME/PATH from the file NAME/PATH in its folder.
type standIn struct {
	h      *host
	folder string
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (h *host) standIn() standIn {
	h.Helper()
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		DNSNames: vendors, IsCA: true, BasicConstraintsValid: true,
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	template.Subject.CommonName = "stand-in"
	certificate := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))

	folder := h.TempDir()
	server := &httptest.Server{
		Listener: must(net.Listen("tcp", testsAddress+":443")),
		TLS:      &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}}},
		Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if user, token, _ := r.BasicAuth(); strings.HasPrefix(r.URL.Path, "/private/") && user+token != "bob"+privateToken && user+token != "apt"+aptToken {
				w.Header().Set("WWW-Authenticate", "Basic")
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			r.Header.Del("If-Modified-Since") // Files change within one second here.
			http.ServeFile(w, r, filepath.Join(folder, r.Host, r.URL.Path))
		})},
	}
	server.StartTLS()
	h.Cleanup(server.Close)

	// The package ca-certificates picks this up when a cube installs it.
	h.put("/usr/local/share/ca-certificates/stand-in.crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})))
	h.sh("echo " + testsAddress + " " + strings.Join(vendors, " ") + " >>/etc/hosts")
	return standIn{h, folder}
}

// script runs a shell script in a folder of the stand-in.
func (s standIn) script(folder, script string, args ...string) string {
	s.h.Helper()
	prelude := `mkdir -p "$0"; cd "$0"` + "\n"
	return local(s.h.T, "sh", append([]string{"-ec", prelude + script, filepath.Join(s.folder, folder)}, args...)...)
}

// files maps paths to contents.
type files map[string]string

// daemon is the unit file of a service that does nothing.
const daemon = "[Service]\nExecStart=/bin/sleep infinity\n[Install]\nWantedBy=multi-user.target\n"

func control(name, version string) string {
	return "Package: " + name + "\nVersion: " + version + "\nArchitecture: all\nMaintainer: tests\nDescription: stand-in\n"
}

// repository publishes packages in an apt repository, signed by a new key that
// goes to keyPath: in binary if that has "noarmor" in it.
// It calls itself Debian's security archive, so that unattended-upgrades takes from it.
func (s standIn) repository(address, suite, component, keyPath string, packages map[string]files) {
	s.h.Helper()
	for name, content := range packages {
		tree := filepath.Join(s.folder, address, "trees", name)
		writeFile(s.h.T, filepath.Join(tree, "DEBIAN/control"), control(name, "1"))
		for path, text := range content {
			writeFile(s.h.T, filepath.Join(tree, path), text)
		}
		s.script(address, `dpkg-deb --build "$1" "$2.deb"`, tree, name)
	}
	keyring := must(os.MkdirTemp("", "gpg")) // The agent's socket needs a short path.
	s.script(address, `export GNUPGHOME=$4
		trap 'gpgconf --kill gpg-agent; rm -rf "$GNUPGHOME"' EXIT
		gpg -q --batch --passphrase '' --quick-generate-key stand-in ed25519 sign
		case $3 in *noarmor*) gpg --export ;; *) gpg --export --armor ;; esac >"$3"
		index=dists/$1/$2/binary-$(dpkg --print-architecture)
		mkdir -p "$index"
		apt-ftparchive packages . >"$index/Packages"
		cp "$index/Packages" "dists/$1" # This makes the folder a flat repository too.
		apt-ftparchive -o "APT::FTPArchive::Release::Codename=$1" -o APT::FTPArchive::Release::Origin=Debian \
			-o APT::FTPArchive::Release::Label=Debian-Security release "dists/$1" >Release
		gpg --clearsign <Release >"dists/$1/InRelease"`, suite, component, keyPath, keyring)
}

func (h *host) release() string { return h.sh(". /etc/os-release; echo $VERSION_CODENAME") }
