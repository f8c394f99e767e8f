package store

import (
	"crypto/rand"
	"os"
	"path/filepath"
)

// DigestKey returns the user's key for digests of secrets, which lives outside every project, and makes it on first use.
// Where it cannot be kept, the key serves one run, and a resume repeats the steps that have secrets.
func DigestKey(stateDir string) []byte {
	path, key := filepath.Join(stateDir, "digest.key"), []byte(rand.Text())
	if kept, err := os.ReadFile(path); err == nil && len(kept) == len(key) {
		return kept
	}
	if filepath.IsAbs(stateDir) && os.MkdirAll(stateDir, 0o700) == nil {
		_ = writePrivate(path, key)
	}
	return key
}
