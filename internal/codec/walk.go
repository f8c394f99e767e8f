package codec

import (
	"maps"
	"slices"

	"nopy/internal/stamp"
)

// Walker visits a value's parts, and either writes or reads each, so that one function describes a format for both directions.
type Walker struct {
	out *Encoder
	in  *Decoder
}

// Write returns the parts that walk visits.
func Write(walk func(Walker)) []byte {
	var out Encoder
	walk(Walker{out: &out})
	return out
}

// Read fills in the parts that walk visits, from what Write made of the same walk.
func Read(data []byte, walk func(Walker)) { walk(Walker{in: &Decoder{Data: data}}) }

// Count visits a number.
func (w Walker) Count(n *int) {
	if w.in != nil {
		*n = w.in.Count()
	} else {
		w.out.Count(*n)
	}
}

// Stamp visits a stamp.
func (w Walker) Stamp(s *stamp.Stamp) {
	if w.in != nil {
		*s = w.in.Stamp()
	} else {
		w.out.Stamp(*s)
	}
}

// Flags visits booleans.
func (w Walker) Flags(flags ...*bool) {
	for _, flag := range flags {
		if w.in != nil {
			*flag = w.in.Flag()
		} else {
			w.out.Flag(*flag)
		}
	}
}

// Text visits a string of any type.
func Text[T ~string](w Walker, text *T) {
	if w.in != nil {
		*text = T(w.in.Text())
	} else {
		w.out.Text(string(*text))
	}
}

// File visits a path with its stamp.
func File(w Walker, file *stamp.File) {
	Text(w, &file.Path)
	w.Stamp(&file.Stamp)
	w.Flags(&file.OfLink)
}

// List visits each item. An empty list is read as nil.
func List[S ~[]T, T any](w Walker, list *S, visit func(Walker, *T)) {
	count := len(*list)
	w.Count(&count)
	if w.in != nil && count > 0 {
		*list = make(S, count)
	}
	for i := range count {
		visit(w, &(*list)[i])
	}
}

// Map visits each entry of a map of strings.
func Map[M ~map[string]T, T ~string](w Walker, entries *M) {
	if w.in == nil {
		w.out.Count(len(*entries))
		for _, key := range slices.Sorted(maps.Keys(*entries)) {
			w.out.Text(key, string((*entries)[key]))
		}
		return
	}
	count := w.in.Count()
	*entries = make(M, count)
	for range count {
		key := w.in.Text()
		(*entries)[key] = T(w.in.Text())
	}
}
