// Generate writes the man page and the config's JSON Schema into the folder that its argument names.
package main

import (
	"errors"
	"log"
	"os"
	"path/filepath"

	"nopy/cli"
	"nopy/project/config"
)

func main() {
	docs := os.Args[1]
	if err := errors.Join(
		os.WriteFile(filepath.Join(docs, "nopy.1"), cli.ManPage(), 0o644),
		os.WriteFile(filepath.Join(docs, "nopyrc.schema.json"), config.JSONSchema(), 0o644),
	); err != nil {
		log.Fatal(err)
	}
}
