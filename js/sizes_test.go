package js

import (
	"fmt"
	"testing"
)

func TestHugeAllocationsAreErrors(t *testing.T) {
	for _, expression := range []string{
		"new ArrayBuffer(1e12)", "new ArrayBuffer('1e12')", "new ArrayBuffer({ valueOf: () => 1e12 })",
		"new Uint8Array(1e12)", "new Float64Array(1e8)", "new BigInt64Array({ length: 1e11 })",
		"new (new Uint8Array(1).constructor)(1e12)", "new (new Uint8Array(1).buffer.constructor)(1e12)",
		"new (class extends Int32Array {})(1e12)", "Uint8Array.from({ length: 1e12 })",
		"Array.from({ length: 1e9 })", "Array(4e9).fill(0)", "Array(4e9).toSorted()", "Array(4e9).toReversed()",
		"Array(4e9).with(0, 1)", "Array(4e9).toSpliced(0, 1)", "Array(4e9).sort()", "Array(4e9).splice(0)", "[...Array(4e9).keys()]",
		"Array(4e9).join()", "String(Array(4e9))", "Array(1e6).join('x'.repeat(1e6))", "Array(1e5).fill('x'.repeat(1e4)).join('')",
		"''.concat(...Array(1e5).fill('x'.repeat(1e4)))", "'ab'.repeat(2 ** 40)", "''.padEnd(1e12)",
		"Array(4e9).map(String)", "'x'.repeat(1e3).repeat(2e4).split('')", "BigInt.asUintN(1e12, -1n)", "new ArrayBuffer(1).transfer(1e12)", "JSON.stringify({}, Array(4e9))",
		"Math.max.apply(null, { length: 1e11 })", "Reflect.apply(Math.max, null, Array(4e9))", "Reflect.construct(Array, Array(4e9))",
	} {
		p := newProject(t, files{"m.mjs": "\n" + expression})
		_, err := p.engine().Load(p.path("m.mjs"))
		p.wantError(err, "m.mjs:2: ", "would need more than 256 MiB of memory")
	}
}

func TestLimitedBuiltinsStillWork(t *testing.T) {
	p := newProject(t, files{"m.mjs": `class Bytes extends Uint8Array {}
const bytes = new Uint8Array(new ArrayBuffer(4), 1, 2).fill(7)
export default [[...bytes.map((b) => b + 1).slice(1)], bytes instanceof Uint8Array, bytes.constructor === Uint8Array, new Bytes(1) instanceof Bytes,
	Uint8Array.of(1, 2).join('-'), Float64Array.BYTES_PER_ELEMENT, Array.from({ length: 2 }, (_, i) => i), Math.max.apply(null, [1, 2]), [2, 1].sort().join()]`})
	equal(t, fmt.Sprintln(p.engine().DefaultExport(p.path("m.mjs"))), `[[8],true,true,true,"1-2",8,[0,1],2,"1,2"] <nil>`+"\n")
}
