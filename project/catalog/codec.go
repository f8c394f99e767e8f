package catalog

import (
	"encoding/binary"
	"unsafe"

	"nopy/internal/stamp"
)

// encoder writes the index's numbers and strings. A general codec would spend
// longer on copying each string than all the stat calls take.
type encoder []byte

func (e *encoder) count(n int) { *e = binary.AppendUvarint(*e, uint64(n)) }

func (e *encoder) text(texts ...string) {
	for _, text := range texts {
		e.count(len(text))
		*e = append(*e, text...)
	}
}

func (e *encoder) texts(texts []string) {
	e.count(len(texts))
	e.text(texts...)
}

func (e *encoder) stamp(s stamp.Stamp) {
	for _, number := range []uint64{s.Inode, uint64(s.Size), uint64(s.Modified), uint64(s.Changed)} {
		*e = binary.LittleEndian.AppendUint64(*e, number)
	}
}

// decoder reads what an encoder of the same build wrote, as the checksum has shown.
// Its strings share the data, which nothing may change afterwards.
type decoder struct {
	data    []byte
	strings arena[string]
}

// arena hands out many small slices from few allocations.
type arena[T any] []T

func (a *arena[T]) take(count int) []T {
	if len(*a) < count {
		*a = make([]T, max(count, 256))
	}
	taken := (*a)[:count:count]
	*a = (*a)[count:]
	return taken
}

func (d *decoder) count() int {
	n, size := binary.Uvarint(d.data)
	d.data = d.data[size:]
	return int(n)
}

func (d *decoder) take(size int) []byte {
	taken := d.data[:size]
	d.data = d.data[size:]
	return taken
}

func (d *decoder) text() string {
	bytes := d.take(d.count())
	return unsafe.String(unsafe.SliceData(bytes), len(bytes))
}

func (d *decoder) texts() []string {
	texts := d.strings.take(d.count())
	for i := range texts {
		texts[i] = d.text()
	}
	return texts
}

func (d *decoder) stamp() stamp.Stamp {
	number := func() uint64 { return binary.LittleEndian.Uint64(d.take(8)) }
	return stamp.Stamp{Inode: number(), Size: int64(number()), Modified: int64(number()), Changed: int64(number())}
}
