package js

import (
	"strings"

	"github.com/dop251/goja"
)

// watch samples memory, so it sees what grows. A built-in function that takes
// all its memory in one step would end the process first, and one that fills it
// in a loop cannot be interrupted. Those are refused beforehand, by the size
// that their arguments ask for.

// entrySize is the number of bytes that an array's entry takes.
const entrySize = 16

// sizeOf returns the number of bytes that a call is about to need.
type sizeOf func(call goja.FunctionCall) float64

// elementSizes holds the constructors of binary data.
var elementSizes = map[string]float64{
	"ArrayBuffer": 1, "Int8Array": 1, "Uint8Array": 1, "Uint8ClampedArray": 1, "Int16Array": 2, "Uint16Array": 2,
	"Int32Array": 4, "Uint32Array": 4, "Float32Array": 4, "Float64Array": 8, "BigInt64Array": 8, "BigUint64Array": 8,
}

func (r *realm) limitSizes() {
	prototype := func(class string) goja.Value { return property(r.vm.Get(class), "prototype") }
	r.limit(prototype("String"), "padStart padEnd", countOf(1))
	r.limit(prototype("String"), "split", func(call goja.FunctionCall) float64 {
		if isText(call.Argument(0)) && lengthOf(call.Argument(0)) == 0 {
			return entrySize * lengthOf(call.This)
		}
		return 0
	})
	r.limit(prototype("String"), "repeat", func(call goja.FunctionCall) float64 { return call.Argument(0).ToFloat() * lengthOf(call.This) })
	r.limit(prototype("String"), "concat", func(call goja.FunctionCall) (size float64) {
		for _, part := range call.Arguments {
			size += lengthOf(part)
		}
		return size
	})
	r.limit(prototype("Array"), "fill keys entries map sort splice unshift toReversed toSorted toSpliced with", func(call goja.FunctionCall) float64 {
		return entrySize * lengthOf(call.This)
	})
	r.limit(prototype("Array"), "join", joinedSize)
	r.limit(r.vm.Get("Array"), "from", entriesOf(0))
	r.limit(prototype("Function"), "apply", entriesOf(1))
	r.limit(r.vm.Get("Reflect"), "construct", entriesOf(1))
	r.limit(r.vm.Get("Reflect"), "apply", entriesOf(2))
	r.limit(r.vm.Get("JSON"), "stringify", entriesOf(1))
	r.limit(r.vm.Get("BigInt"), "asIntN asUintN", countOf(1.0/8))
	r.limit(prototype("ArrayBuffer"), "transfer transferToFixedLength", countOf(1))
	for name, elementSize := range elementSizes {
		r.limitClass(name, elementSize)
	}
}

// countOf is for a function whose first argument counts things of the given size.
func countOf(size float64) sizeOf {
	return func(call goja.FunctionCall) float64 { return size * call.Argument(0).ToFloat() }
}

func entriesOf(argument int) sizeOf {
	return func(call goja.FunctionCall) float64 { return entrySize * lengthOf(call.Argument(argument)) }
}

func joinedSize(call goja.FunctionCall) float64 {
	size := lengthOf(call.This) * max(entrySize, lengthOf(call.Argument(0)))
	if size <= memoryLimit {
		parts, _ := elements(call.This)
		for _, part := range parts {
			size += lengthOf(part)
		}
	}
	return size
}

// lengthOf returns the length of a string, an array or an object that poses as one.
func lengthOf(value goja.Value) float64 {
	if s, ok := value.(goja.String); ok {
		return float64(s.Length())
	}
	if length := property(value, "length"); defined(length) && length.ToFloat() > 0 {
		return length.ToFloat()
	}
	return 0
}

func (r *realm) allow(name string, size float64) {
	if size > memoryLimit {
		r.throw("%s would need more than %d MiB of memory\ncheck the size that it is given", name, memoryLimit>>20)
	}
}

func (r *realm) limit(owner goja.Value, methods string, size sizeOf) {
	for name := range strings.FieldsSeq(methods) {
		original := property(owner, name)
		check(owner.ToObject(r.vm).Set(name, func(call goja.FunctionCall) goja.Value {
			r.allow(name, size(call))
			return invoke(original, call.This, call.Arguments...)
		}))
	}
}

func (r *realm) limitClass(name string, elementSize float64) {
	class := r.vm.Get(name).ToObject(r.vm)
	construct, _ := goja.AssertConstructor(class)
	limited := r.vm.ToValue(func(call goja.ConstructorCall) *goja.Object {
		count := call.Argument(0)
		if length := property(count, "length"); defined(length) {
			count = length
		}
		r.allow(name, elementSize*count.ToFloat())
		return must(construct(call.NewTarget, call.Arguments...))
	}).ToObject(r.vm)
	prototype := class.Get("prototype").ToObject(r.vm)
	check(limited.SetPrototype(class)) // for its static members
	check(limited.DefineDataProperty("name", class.Get("name"), goja.FLAG_FALSE, goja.FLAG_TRUE, goja.FLAG_FALSE))
	check(limited.Set("prototype", prototype))
	check(prototype.Set("constructor", limited))
	check(r.vm.Set(name, limited))
}
