package rdb

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func (v *value) payload(t *testing.T, s Shape) []byte {
	t.Helper()
	w := NewPayloadWriter(nil)
	v.write(w, s)
	w.Aux("extra", []byte("field"))
	payload, err := w.Payload()
	if err != nil {
		t.Fatal(err)
	}
	return payload
}

func TestWritesTheOldestVersionThatFits(t *testing.T) {
	for _, tt := range []struct {
		from    string
		dialect Dialect
		header  string
	}{
		{"redis-7.2", Redis, "REDIS0011"},
		{"redis-7.2", Valkey, "REDIS0011"},
		{"valkey-9.1", Redis, "REDIS0012"},
		{"redis-7.4", Valkey, "VALKEY080"},
		{"redis-8.8", Redis, "REDIS0014"},
		{"redis-8.8", Valkey, "VALKEY080"},
	} {
		c, err := readFile(fixture(t, tt.from))
		file, writeErr := c.file(tt.dialect)
		again, readErr := readFile(file)
		if err := errors.Join(err, writeErr, readErr); err != nil || !bytes.HasPrefix(file, []byte(tt.header)) {
			t.Fatalf("%+v: header %.9q, %v", tt, file, err)
		}
		want := recorded(tt.from)
		if kept, _, cut := strings.Cut(want["0/stream:new"], "nacked"); cut && tt.dialect == Valkey {
			want["0/stream:new"] = kept + "released[4000000000000-0 1-1]"
		}
		compare(t, again.text(), want)
	}
}

func TestStreamsOfAnyShapeSurvive(t *testing.T) {
	for seed := range uint64(60) {
		rng := rand.New(rand.NewPCG(seed, 0))
		v := &value{key: Key{Type: TypeStream}, stream: &Stream{}}
		var id ID
		for range rng.IntN(400) {
			id = ID{id.Ms + 1 + rng.Uint64N(1<<rng.IntN(50)), rng.Uint64() >> rng.IntN(64)}
			e := entry{id: id}
			for range 1 + rng.IntN(2) {
				e.fields = append(e.fields, []byte{byte(rng.IntN(2))}, make([]byte, rng.IntN(1<<rng.IntN(1+int(seed%16)))))
			}
			v.entries = append(v.entries, e)
		}
		v.stream.LastID, v.stream.EntriesAdded = id, uint64(len(v.entries))
		shape := v.shape()
		shape.Bytes *= int64(seed % 3) // a wrong estimate changes only the packing
		c := &contents{}
		if err := ReadPayload(v.payload(t, shape), c); err != nil || c.last().String() != v.String() || !slices.Equal(c.aux, []string{"extra=field"}) {
			t.Fatalf("seed %d: the stream changed, or %v", seed, err)
		}
	}
}

func TestWritingAHugeKeyTakesLittleMemory(t *testing.T) {
	const n, size = 20_000, 1000
	fields := [][]byte{[]byte("f"), make([]byte, size)}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	w := NewWriter(io.Discard, Redis, 0)
	w.Key(Key{Type: TypeStream}, Shape{Len: n, Bytes: n * size})
	for i := range uint64(n) {
		w.Entry(ID{1, i}, fields)
	}
	w.Stream(&Stream{})
	w.Key(Key{Type: TypeList}, Shape{Len: n})
	for range n {
		w.Element(Element{Data: fields[1]})
	}
	err := w.Close()
	runtime.ReadMemStats(&after)
	// hash/crc64 makes a table of 16 KB for each buffer that is written.
	if used := after.TotalAlloc - before.TotalAlloc; err != nil || used > 2*n*size/10 {
		t.Errorf("allocated %d bytes to write %d: %v", used, 2*n*size, err)
	}
}

func TestAWrongShapeFailsTheWrite(t *testing.T) {
	for _, s := range []Shape{{Len: 2}, {Len: 0}, {Len: 1, Features: HasFieldExpiry}} {
		w := NewWriter(io.Discard, Redis, 0)
		w.Key(Key{Type: TypeHash}, s)
		w.Element(Element{})
		if w.Close() == nil {
			t.Errorf("%+v passed for one plain field", s)
		}
	}
}
