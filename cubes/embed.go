// Package cubes holds the built-in cube library.
//
// Each cube is a folder GROUP/NAME with a manifest, its scripts, their templates
// and a README. One with no script is a task. What the cubes share is in cubekit, which any cube can import.
package cubes

import "embed"

// Files is the library's tree, with the cubes' group folders at its root.
//
//go:embed */*/manifest.mjs */*/*.py */*/*.sh */*/*.j2 */*/README.md
var Files embed.FS

// Kit holds the folder cubekit: a Python package, and the module nopy:cubekit of manifests.
//
//go:embed cubekit/*.py cubekit/*.sh cubekit/*.mjs cubekit/README.md
var Kit embed.FS
