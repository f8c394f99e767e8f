// Package harness lets tests use nopy as people do: as a binary, in a project
// and a home folder of its own, with the real pyinfra from PATH.
package harness

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	_ "nopy/cli" // so that go test's cache sees a change to the product
)

// Binary is the path of the nopy under test. Main sets it.
var Binary string

// Main builds nopy, with the race detector if the tests have it, and runs the tests. Call it from TestMain.
func Main(m *testing.M) {
	dir, err := os.MkdirTemp("", "nopy-test-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	if err := os.Chmod(dir, 0o755); err != nil { // some tests run it as another user
		panic(err)
	}
	Binary = filepath.Join(dir, "nopy")
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	if output, err := exec.Command("go", "build", fmt.Sprint("-race=", race), "-ldflags=-s", "-o", Binary, Root()).CombinedOutput(); err != nil {
		panic(fmt.Sprintf("building nopy: %v\n%s", err, output))
	}
	// Children inherit an ignored signal, as under nohup, but not one that is caught.
	for _, inherited := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(inherited) {
			signal.Notify(make(chan os.Signal, 1), inherited)
		}
	}
	m.Run()
}

// Root returns the folder of the checkout.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(file, "..", "..", "..")
}

// Quitter can end a test.
type Quitter interface {
	Skip(args ...any)
	Fatal(args ...any)
}

// Lacks skips a test for want of something. Under CI=true it fails the test instead.
func Lacks(t Quitter, what any) {
	if os.Getenv("CI") == "true" {
		t.Fatal("CI lacks ", what)
	}
	t.Skip("this machine lacks ", what)
}

// Need ends a test unless every program is on PATH.
func Need(t Quitter, programs ...string) {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			Lacks(t, program)
		}
	}
}

// environment gives a test a home and a cache of its own below dir.
func environment(dir string) ([]string, error) {
	home := filepath.Join(dir, ".home")
	return []string{
		"PATH=" + filepath.Dir(Binary) + string(os.PathListSeparator) + os.Getenv("PATH"),
		"HOME=" + home,
		"XDG_CACHE_HOME=" + filepath.Join(home, ".cache"),
		"LANG=C.UTF-8",
		"GORACE=atexit_sleep_ms=0 halt_on_error=1",
		"REPO=" + Root(),
	}, os.MkdirAll(home, 0o700)
}

// Must ends the test at an error.
func Must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal fails the test unless two texts are the same.
func Equal(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %.3000q\nwant %.3000q", what, got, want)
	}
}

// Contains fails the test unless a text holds all that is wanted.
func Contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%.3000s", want, text)
		}
	}
}

// Await ends the test unless something happens in time.
func Await(t *testing.T, what string, happened func() bool) {
	t.Helper()
	if !Eventually(happened) {
		t.Fatal("waited in vain for ", what)
	}
}

// Eventually reports whether a condition comes to hold within two minutes.
func Eventually(condition func() bool) bool {
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		if condition() {
			return true
		}
	}
	return false
}
