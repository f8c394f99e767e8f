package main

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
)

const (
	tokenCount = 50
	// A talker prints blocks of 1000 lines of 100 bytes. One line in 20 holds a token.
	linesPerBlock = 1000
	blocksPerMB   = 10
	lineMark      = "GET /health"
)

const talkerManifest = `import { z } from 'zod';

const keys = Array.from({ length: %d }, (_, n) => 'TOKEN_' + n);
export default {
  id: 'talker',
  name: 'Print a long log',
  secrets: keys.slice(0, %d),
  schema: z.object(Object.fromEntries(keys.map((key) => [key, z.string()]))),
};
`

const talkerScript = `import sys

from pyinfra import host

lines = []
for n in range(%d):
    token = "token=" + host.data.get(f"TOKEN_{n // 20}") if n %% 20 == 0 else "served from the cache"
    lines.append(f"2026-01-01T12:00:00Z %s/{n} 200 {token} ".ljust(99, ".") + "\n")
block = "".join(lines)
for _ in range(%d):
    sys.stdout.write(block)
`

// talker returns a deploy of a cube that prints a log with tokens in it, some of them declared secret.
func talker(w *workspace, megabytes, secrets int) *runner {
	c := catalogue{w: w, folder: fmt.Sprintf("talker-%d-%d", megabytes, secrets)}
	tokens := map[string]string{}
	for n := range tokenCount {
		tokens[fmt.Sprint("TOKEN_", n)] = fmt.Sprintf("%x", sha256.Sum256([]byte{byte(n)}))[:24] + "/'+"
	}
	blocks := megabytes * blocksPerMB
	c.writeJSON(".nopyrc.json", map[string]any{"cubeDirs": []string{"cubes"}, "env": tokens})
	w.write(c.path("cubes", "talker", "manifest.mjs"), fmt.Sprintf(talkerManifest, tokenCount, secrets))
	w.write(c.path("cubes", "talker", "deploy.py"), fmt.Sprintf(talkerScript, linesPerBlock, lineMark, blocks))
	verify := func(outputFile string) error { return verifyLog(outputFile, blocks*linesPerBlock, blocks*secrets) }
	name := fmt.Sprintf("nopy, %d MB", megabytes)
	if secrets > 0 {
		name += fmt.Sprintf(", %d secrets", secrets)
	}
	return c.command(name, verify, "nopy", "install", "talker", "--host", "@local", "-D")
}

// verifyLog checks that every line came through, and every secret was masked whole.
func verifyLog(outputFile string, wantLines, wantMasked int) error {
	file, err := os.Open(outputFile)
	if err != nil {
		return err
	}
	defer file.Close()
	var lines, masked int
	mask := []byte("token=" + strings.Repeat("*", 8) + " ")
	scanner := bufio.NewScanner(file)
	for scanner.Scan() {
		lines += bytes.Count(scanner.Bytes(), []byte(lineMark))
		masked += bytes.Count(scanner.Bytes(), mask)
	}
	if lines != wantLines || masked != wantMasked {
		err = fmt.Errorf("%d lines with %d masks came through, not %d with %d", lines, masked, wantLines, wantMasked)
	}
	return cmp.Or(scanner.Err(), err)
}
