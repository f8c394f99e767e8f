// Package packaging tests nopy as a new user gets it: built into an archive or installed from a clone,
// then run outside the checkout with an empty home. The tests download pyinfra and cross-compile, so
// they need a build tag:
//
//	go test -tags packaging ./test/packaging
package packaging
