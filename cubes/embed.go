// Package cubes holds the built-in cube library.
//
// Each cube is a folder GROUP/NAME with a manifest, a deploy script, its
// templates and a README. The cubes reach the shared code in cubekit by relative path, so the
// tree works only when it is extracted whole.
package cubes

import "embed"

// Files is the library's tree, with the cubes' group folders at its root.
//
//go:embed */*/manifest.mjs */*/*.py */*/*.j2 */*/README.md cubekit/*.py cubekit/*.sh cubekit/*.mjs
var Files embed.FS
