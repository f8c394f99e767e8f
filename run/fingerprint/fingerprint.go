// Package fingerprint says what a step ran with: its values, its code and its files.
// A resume, an up-to-date check and an owed restart all ask it.
//
//	parts := hasher.Planned(step)                     // before the step
//	parts[Read], names = hasher.OfRead(step, read)    // after it
//	outdated := hasher.Differs(ctx, step, parts, names, Declared{})
//
// Journals, task records and marks on hosts hold these digests, so what goes into one must stay as it is.
package fingerprint

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"path/filepath"
	"strings"
	"sync"

	"nopy/model/plan"
)

// Fingerprint holds a digest for each part, by the part's name.
type Fingerprint = map[string]string

// The parts that are known only once a step has run.
const (
	// Sources stands for what a task's sources and generates match.
	Sources = "sources"
	// Read stands for the files that a script has read, listed or uploaded.
	Read = "read"
	// Outputs stands for the outputs that a step was given.
	Outputs = "outputs"
)

// Hasher computes the fingerprints of one project's steps. Set its fields before its first use.
type Hasher struct {
	// Key returns the user's key. It is called only where a secret may have gone into a digest.
	Key func() []byte
	// Dir is where pyinfra loads inventories, and Config its config file, if any.
	Dir, Config string
	// BelongsToOther tells the paths in a cube's folder that are another cube's.
	BelongsToOther func(cube *plan.Cube) func(path string) bool
	// IsState tells the names of the files that nopy itself writes.
	IsState func(name string) bool
	// Awaited stands for the outputs that a step would be given now.
	Awaited func(ctx context.Context, step *plan.Step) (string, error)

	// codeDigests holds the digest of each cube and inventory, and sums that of each stamp.File.
	codeDigests, sums sync.Map
	// inherited is worked out once for all tasks.
	inheritOnce sync.Once
	inherited   []inheritedSetting
}

// Planned returns the parts that are known before the step starts.
func (h *Hasher) Planned(step *plan.Step) Fingerprint {
	parts := h.values(step)
	parts["files"] = h.ofCube(step.Cube)
	if step.TakesData || h.Config != "" {
		parts["inventory"] = h.ofInventory(step.Host.Spec)
	}
	return parts
}

// Differs reports whether a step would now run with other values, code or files than it did. It contacts no host.
// read holds the names that OfRead returned. A declared file whose stamp is the one in known is not read again.
func (h *Hasher) Differs(ctx context.Context, step *plan.Step, ranWith Fingerprint, read []string, known Declared) bool {
	for name, digest := range h.Planned(step) {
		if ranWith[name] != digest {
			return true
		}
	}
	if h.ReadDiffers(step, ranWith, read) {
		return true
	}
	if ranWith[Sources] == "" || len(step.Files.Sources)+len(step.Files.Generates) == 0 {
		return false
	}
	now, err := h.Declared(ctx, step, known)
	return err != nil || now.Digest() != ranWith[Sources]
}

// ReadDiffers reports whether a file that the step's script has read is not as it was then.
func (h *Hasher) ReadDiffers(step *plan.Step, ranWith Fingerprint, read []string) bool {
	for part, digest := range ranWith {
		// Older journals have one part for each path.
		path, isPath := strings.CutPrefix(part, Read+" ")
		if isPath && h.Keyed(h.ofTrees(nil, filepath.Join(step.Cube.Dir, path))) != digest {
			return true
		}
	}
	return ranWith[Read] != "" && h.ofNames(step, read, nil) != ranWith[Read]
}

// OutputsDiffer reads the outputs that a step awaits, and reports whether they are others than it was given, or cannot be read.
func (h *Hasher) OutputsDiffer(ctx context.Context, step *plan.Step, ranWith Fingerprint) bool {
	if step.Awaits == nil {
		return false
	}
	digest, err := h.Awaited(ctx, step)
	return err != nil || digest != ranWith[Outputs]
}

// Reset drops the digests of cubes and inventories, which are otherwise computed once.
func (h *Hasher) Reset() { h.codeDigests.Clear() }

// Keyed returns a digest from which no secret can be guessed.
func (h *Hasher) Keyed(text string) string { return finish(hmac.New(sha256.New, h.Key()), text) }

func plain(text string) string { return finish(sha256.New(), text) }

func finish(digest hash.Hash, text string) string {
	digest.Write([]byte(text))
	return hex.EncodeToString(digest.Sum(nil)[:12])
}

// Short returns the first bytes of a text's SHA-256, in hex.
func Short(text string, bytes int) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:bytes])
}
