set positional-arguments

[private]
default:
    @{{ quote(just_executable()) }} --list --unsorted

# Build ./nopy
build:
    CGO_ENABLED=0 go build -buildvcs=auto -o nopy .

# Set up the test tools and run the tests; arguments go to `go test`
test *args:
    scripts/test "$@"

# Run the linters and type checkers, or some of: go python js shell
lint *groups:
    scripts/lint "$@"

# Run everything that CI runs
ci:
    .ci/run

# Deploy the built-in cubes to a disposable host
library *args:
    test/library/run "$@"

# Run the benchmarks
bench *args:
    bench/run "$@"

# Run each fuzz target briefly
fuzz time="10s":
    scripts/fuzz "$1"

# Rewrite the generated files
generate:
    go generate ./...

# Build static archives for Linux and macOS, with checksums, into dist/
release:
    scripts/release
