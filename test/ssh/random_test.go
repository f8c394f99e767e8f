package ssh

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"nopy/test/sshd"
)

// drift changes a host's files between two deploys, so that they are neither as predicted nor as remembered.
func drift(root string, seed uint64) {
	chance := rand.New(rand.NewPCG(seed, 0))
	for _, name := range []string{"a/f", "a/g", "b/f", "b/g", "a/c/f", "a/c/g", "a/c", "alias"} {
		path := filepath.Join(root, "0", name)
		// What does not apply to a path fails alike on both sides.
		switch isFile := strings.HasSuffix(name, "f") || strings.HasSuffix(name, "g"); chance.IntN(4) {
		case 0:
			_ = os.RemoveAll(path)
		case 1:
			_ = os.Chmod(path, 0o711)
		case 2:
			if isFile {
				_ = os.WriteFile(path, []byte("two\ndrifted\n"), 0o644)
			}
		}
	}
}

// NOPY_TEST_SEEDS asks for more seeds than the few that every run takes.
func TestRandomOperationsAsStockPyinfra(t *testing.T) {
	t.Parallel()
	seeds, err := strconv.Atoi(cmp.Or(os.Getenv("NOPY_TEST_SEEDS"), "4"))
	must(t, err)
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := newSite(t, sshd.Options{})
			if seed%4 == 2 {
				s.useOldestPyinfra()
			}
			names := []string{"one"}
			if seed%4 == 3 {
				names = append(names, "two")
			}
			const count = 36
			s.dotSSH("known_hosts", s.server.KnownHosts(s.server.Port))
			s.Write("inventory.py", fmt.Sprintf("hosts = [(name, dict(ssh_hostname='127.0.0.1', ssh_port=%d, ssh_user=%q, ssh_key=%q)) for name in %q.split()]\n",
				s.server.Port, s.server.User, s.server.KeyFile, strings.Join(names, " ")))
			s.Cube("a", "", read("testdata/random_operations.py"))
			for name, text := range map[string]string{
				"tree/f": "{{ word }}\n", "tree/h": "one\n", "tree/c/f": "two\n", "tree/c/streamed": strings.Repeat("three\n", 5000),
				"size.j2": "{% set found = host.get_fact(host.data.file_fact, path=other) %}{{ found and found.size }}\n",
			} {
				s.Write("cubes/a/"+name, text)
			}
			stockRoot, ourRoot := t.TempDir(), t.TempDir()
			s.Env = append(s.Env, fmt.Sprint("SEED=", seed), fmt.Sprint("COUNT=", count), "ROOT="+ourRoot, "RESULTS="+s.Dir+"/results")
			for number, round := range []string{"first deploy", "repeat", "after drift"} {
				if round == "after drift" {
					drift(stockRoot, uint64(seed))
					drift(ourRoot, uint64(seed))
				}
				if number > 0 {
					before := describeTree(t, ourRoot)
					s.Env = append(s.Env, "CHECKING=1")
					s.Try("a", "--host", "inventory.py", "--check")
					s.Env = s.Env[:len(s.Env)-1]
					equal(t, round+": files after a check", describeTree(t, ourRoot), before)
				}
				s.Write("results", "")
				s.Write("stock", "")
				stock := s.program("sh", "-c", `cd cubes/a && exec timeout 300 pyinfra ../../inventory.py -y deploy.py`)
				stock.Env = append(stock.Environ(), "ROOT="+stockRoot, "RESULTS="+s.Dir+"/stock")
				var said strings.Builder
				stock.Stderr = &said
				must(t, stock.Start())
				ours := s.Try("a", "--host", "inventory.py")
				if stockFailed := stock.Wait() != nil; stockFailed != (ours.Status != 0) {
					t.Errorf("%s: nopy ended with %d, and pyinfra with %s", round, ours.Status, stock.ProcessState)
				}
				if number == 0 && seed < 4 && strings.Count(s.Read("stock"), "\n") < count-6 {
					t.Errorf("%s: pyinfra ended early, so the seed tests little", round)
				}
				sameLines(t, round+": outcomes", s.Read("results"), s.Read("stock"))
				sameLines(t, round+": files", describeTree(t, ourRoot), describeTree(t, stockRoot))
				if t.Failed() {
					t.Fatalf("nopy:\n%s\npyinfra:\n%s", ours.Stderr, &said)
				}
			}
		})
	}
}
