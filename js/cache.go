package js

import (
	"bytes"
	"encoding/json"
	"slices"
	"time"

	"nopy/internal/cache"
	"nopy/internal/stamp"
)

// cachedBundle returns what bundleZod makes of id, from the cache while its
// inputs are unchanged. The cache file is a line of inputs, then the code.
func (e *Engine) cachedBundle(id string) (string, error) {
	file := cache.Dir(e.options.CacheDir).File("zod", id)
	header, body, _ := bytes.Cut(file.Read(), []byte("\n"))
	var known []stamp.File
	if json.Unmarshal(header, &known) == nil && stamp.AllCurrent(known) {
		e.bundled.Store(id, known)
		return string(body), nil
	}
	started := time.Now()
	code, inputs, err := bundleZod(id)
	e.bundled.Store(id, inputs)
	if err == nil && stamp.AllSettled(inputs, started) {
		header, _ = json.Marshal(inputs) // they hold only plain data
		file.Write(slices.Concat(header, []byte("\n"), []byte(code)))
	}
	return code, err
}

func (e *Engine) bundledFiles() (files []stamp.File) {
	for _, inputs := range e.bundled.Range {
		files = append(files, inputs.([]stamp.File)...)
	}
	return files
}
