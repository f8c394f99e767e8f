# Run through scripts/release, which sets NOPY_VERSION and NOPY_COMMIT.
version: 2
project_name: nopy

builds:
  - env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags:
      - -s -w
      - -X nopy/cli.version={{ .Version }}
      - -X nopy/cli.commit={{ .Env.NOPY_COMMIT }}

archives:
  - formats: [tar.gz]
    name_template: "nopy_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    files: [README.md, docs/nopy.1, docs/nopyrc.schema.json]

checksum:
  name_template: checksums.txt

snapshot:
  version_template: "{{ .Env.NOPY_VERSION }}"
