//go:build packaging

package packaging

import (
	"crypto/sha256"
	"debug/elf"
	"debug/macho"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func TestReleaseArchives(t *testing.T) {
	root := checkout(t)
	output(t, exec.Command(filepath.Join(root, "scripts", "release")))
	commit := output(t, exec.Command(need(t, "git"), "rev-parse", "--short", "HEAD"))

	for _, platform := range []string{"linux_amd64", "linux_arm64", "darwin_amd64", "darwin_arm64"} {
		t.Run(platform, func(t *testing.T) {
			archives, err := filepath.Glob(filepath.Join(root, "dist", "nopy_*_"+platform+".tar.gz"))
			if len(archives) != 1 {
				t.Fatalf("archives: %v, %v; want one", archives, err)
			}
			verifyChecksum(t, archives[0])

			dir := t.TempDir()
			output(t, exec.Command(need(t, "tar"), "-xzf", archives[0], "-C", dir))
			for _, name := range []string{"README.md", "docs/nopy.1", "docs/nopyrc.schema.json"} {
				if text, err := os.ReadFile(filepath.Join(dir, name)); len(text) == 0 {
					t.Errorf("%s is missing or empty: %v", name, err)
				}
			}
			nopy := filepath.Join(dir, "nopy")
			verifyBinary(t, nopy, platform)
			if platform != runtime.GOOS+"_"+runtime.GOARCH {
				return
			}

			m := newMachine(t, nopy)
			version := strings.Split(filepath.Base(archives[0]), "_")[1]
			said := output(t, m.command("--version"))
			if before, after, found := strings.Cut(said, version); !found || !strings.Contains(before+after, commit) {
				t.Errorf("--version says %q; want version %s and commit %s", said, version, commit)
			}
			m.startDeploy(t).mustSucceed(t)
		})
	}
}

func verifyChecksum(t *testing.T, archive string) {
	t.Helper()
	content, err := os.ReadFile(archive)
	must(t, err)
	listed, err := os.ReadFile(filepath.Join(filepath.Dir(archive), "checksums.txt"))
	must(t, err)
	line := fmt.Sprintf("%x  %s", sha256.Sum256(content), filepath.Base(archive))
	if !slices.Contains(strings.Split(string(listed), "\n"), line) {
		t.Errorf("checksums.txt lacks %q:\n%s", line, listed)
	}
}

// verifyBinary checks the processor, and that no library has to be installed. macOS has no static
// programs, so there the system's own libraries are allowed.
func verifyBinary(t *testing.T, path, platform string) {
	t.Helper()
	system, arch, _ := strings.Cut(platform, "_")
	if system == "linux" {
		binary, err := elf.Open(path)
		must(t, err)
		defer binary.Close()
		if want := map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}[arch]; binary.Machine != want {
			t.Errorf("built for %v, want %v", binary.Machine, want)
		}
		for _, segment := range binary.Progs {
			if segment.Type == elf.PT_INTERP || segment.Type == elf.PT_DYNAMIC {
				t.Errorf("not static: it has a %v segment", segment.Type)
			}
		}
		return
	}

	binary, err := macho.Open(path)
	must(t, err)
	defer binary.Close()
	if want := map[string]macho.Cpu{"amd64": macho.CpuAmd64, "arm64": macho.CpuArm64}[arch]; binary.Cpu != want {
		t.Errorf("built for %v, want %v", binary.Cpu, want)
	}
	libraries, err := binary.ImportedLibraries()
	must(t, err)
	for _, library := range libraries {
		if !strings.HasPrefix(library, "/usr/lib/") && !strings.HasPrefix(library, "/System/") {
			t.Errorf("needs %s", library)
		}
	}
}
