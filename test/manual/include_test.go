package manual_test

import (
	"testing"
)

func TestThePickerInAnIncludedFolder(t *testing.T) {
	p := planning(t)
	p.Write("nopyfile.mjs", `import { include } from '@bitsquare/nopy-cubes'; import { z } from 'zod';
		export default [include('./api'), { id: 'build', schema: z.object({ MODE: z.string() }), run: 'echo "top $MODE" >> log' }, { id: '_unseen' }]`)
	p.Write("api/nopyfile.mjs", `export default [{ id: 'build', run: 'echo api >> ../log' }, { id: '_unseen' }]`)
	screen := sitDown(p, "-C", "api").on("Which cubes?", "").on("api:build", down+enter).on("MODE", "fast"+enter).on(agreement, yes).end(0)
	expectLog(p, "top fast")
	expectShown(t, screen, "nopy install :build :build.MODE=fast")
	expectHidden(t, map[string]string{"the screen": screen}, "_unseen")
}

func TestTheDefaultTaskTakesThePickersPlace(t *testing.T) {
	p := planning(t)
	p.Write("nopyfile.mjs", `export default [{ id: 'default', run: 'echo default >> log' }]`)
	sitDown(p).end(0)
	expectLog(p, "default")
}
