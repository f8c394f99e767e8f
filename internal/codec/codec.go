// Package codec writes and reads the compact files that only save time.
package codec

import (
	"encoding/binary"
	"hash/crc32"
	"unsafe"

	"nopy/internal/stamp"
)

// Encoder writes numbers and strings. A general codec would spend
// longer on copying each string than all the stat calls take.
type Encoder []byte

// Count writes a number.
func (e *Encoder) Count(n int) { *e = binary.AppendUvarint(*e, uint64(n)) }

// Text writes strings.
func (e *Encoder) Text(texts ...string) {
	for _, text := range texts {
		e.Count(len(text))
		*e = append(*e, text...)
	}
}

// Texts writes a list of strings.
func (e *Encoder) Texts(texts []string) {
	e.Count(len(texts))
	e.Text(texts...)
}

// Stamp writes a stamp.
func (e *Encoder) Stamp(s stamp.Stamp) {
	for _, number := range []uint64{s.Inode, uint64(s.Size), uint64(s.Modified), uint64(s.Changed)} {
		*e = binary.LittleEndian.AppendUint64(*e, number)
	}
}

// Decoder reads what an Encoder wrote. It checks nothing, so Unseal the data first.
// Its strings share the data, which nothing may change afterwards.
type Decoder struct {
	Data    []byte
	strings Arena[string]
}

// Arena hands out many small slices from few allocations.
type Arena[T any] []T

// Take returns a slice of zero values.
func (a *Arena[T]) Take(count int) []T {
	if len(*a) < count {
		*a = make([]T, max(count, 256))
	}
	taken := (*a)[:count:count]
	*a = (*a)[count:]
	return taken
}

// Count reads a number.
func (d *Decoder) Count() int {
	n, size := binary.Uvarint(d.Data)
	d.Data = d.Data[size:]
	return int(n)
}

func (d *Decoder) take(size int) []byte {
	taken := d.Data[:size]
	d.Data = d.Data[size:]
	return taken
}

// Text reads a string.
func (d *Decoder) Text() string {
	bytes := d.take(d.Count())
	return unsafe.String(unsafe.SliceData(bytes), len(bytes))
}

// Texts reads a list of strings.
func (d *Decoder) Texts() []string {
	texts := d.strings.Take(d.Count())
	for i := range texts {
		texts[i] = d.Text()
	}
	return texts
}

// Stamp reads a stamp.
func (d *Decoder) Stamp() stamp.Stamp {
	number := func() uint64 { return binary.LittleEndian.Uint64(d.take(8)) }
	return stamp.Stamp{Inode: number(), Size: int64(number()), Modified: int64(number()), Changed: int64(number())}
}

func checksum(format string, body []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE([]byte(format)), crc32.IEEETable, body)
}

// Seal appends a checksum that covers the body and the name of its format.
func Seal(format string, body []byte) []byte {
	return binary.BigEndian.AppendUint32(body, checksum(format, body))
}

// Unseal returns the body, or nil if it is damaged or of another format.
func Unseal(format string, sealed []byte) []byte {
	end := len(sealed) - crc32.Size
	if end < 0 || binary.BigEndian.Uint32(sealed[end:]) != checksum(format, sealed[:end]) {
		return nil
	}
	return sealed[:end]
}

// Flag writes a boolean.
func (e *Encoder) Flag(flag bool) {
	if flag {
		e.Count(1)
	} else {
		e.Count(0)
	}
}

// Flag reads a boolean.
func (d *Decoder) Flag() bool { return d.Count() == 1 }
