package stream

import (
	"bytes"
	"cmp"
	"math"
	"strconv"
)

// ID identifies an entry. The zero ID is below every entry's.
type ID struct{ Ms, Seq uint64 }

// MaxID returns the greatest ID.
func MaxID() ID { return ID{math.MaxUint64, math.MaxUint64} }

// Less reports whether a is below b.
func (a ID) Less(b ID) bool { return a.Ms < b.Ms || a.Ms == b.Ms && a.Seq < b.Seq }

// Compare orders IDs.
func (a ID) Compare(b ID) int { return cmp.Or(cmp.Compare(a.Ms, b.Ms), cmp.Compare(a.Seq, b.Seq)) }

// Next returns the ID after a, if there is one.
func (a ID) Next() (ID, bool) {
	if a.Seq < math.MaxUint64 {
		return ID{a.Ms, a.Seq + 1}, true
	}
	return ID{a.Ms + 1, 0}, a.Ms < math.MaxUint64
}

// Prev returns the ID before a, if there is one.
func (a ID) Prev() (ID, bool) {
	if a.Seq > 0 {
		return ID{a.Ms, a.Seq - 1}, true
	}
	return ID{a.Ms - 1, math.MaxUint64}, a.Ms > 0
}

// Append appends a's text to dst.
func (a ID) Append(dst []byte) []byte {
	return strconv.AppendUint(append(strconv.AppendUint(dst, a.Ms, 10), '-'), a.Seq, 10)
}

func (a ID) String() string { return string(a.Append(nil)) }

func minID(a, b ID) ID {
	if b.Less(a) {
		return b
	}
	return a
}

// ParseID reads "ms-seq", or "ms", which stands for ms-missingSeq.
func ParseID(text []byte, missingSeq uint64) (id ID, ok bool) {
	const longest = 127 // as in Redis
	if len(text) > longest {
		return id, false
	}
	if id.Ms, text, ok = cutNumber(text); !ok || len(text) == 0 {
		return ID{id.Ms, missingSeq}, ok
	}
	if text[0] != '-' {
		return id, false
	}
	id.Seq, text, ok = cutNumber(text[1:])
	return id, ok && len(text) == 0
}

// cutNumber reads a number as leniently as Redis: spaces, a plus sign and
// zeros may lead.
func cutNumber(text []byte) (n uint64, rest []byte, ok bool) {
	if len(text) > 0 && text[0] < '0' {
		text, _ = bytes.CutPrefix(bytes.TrimLeft(text, " \t\n\v\f\r"), []byte("+"))
	}
	i := 0
	for ; i < len(text) && text[i]-'0' <= 9; i++ {
		n = n*10 + uint64(text[i]-'0')
	}
	if i >= 20 { // it may have overflowed
		n, err := strconv.ParseUint(string(text[:i]), 10, 64)
		return n, text[i:], err == nil
	}
	return n, text[i:], i > 0
}
