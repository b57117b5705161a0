package rdb

import (
	"errors"
	"reflect"
	"testing"
)

func TestFunctionPayloads(t *testing.T) {
	source := []byte("#!lua name=l\nredis.register_function('f',function() end)")
	fromRedis := []byte("\xf58" + string(source) + "\x0e\x00\xf16A\x85\xb8r]\x0c")
	if got, err := ParseFunctions(fromRedis); err != nil || !reflect.DeepEqual(got, [][]byte{source}) {
		t.Errorf("Redis's payload: got %q, %v", got, err)
	}
	for _, want := range [][][]byte{nil, {source}, {source, make([]byte, 1<<20)}} {
		if got, err := ParseFunctions(DumpFunctions(want)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%d libraries came back as %d, %v", len(want), len(got), err)
		}
	}
	fromRedis[3]++
	for _, bad := range [][]byte{nil, []byte("short"), fromRedis} {
		if _, err := ParseFunctions(bad); !errors.Is(err, ErrFooter) {
			t.Errorf("%q: got %v, want %v", bad, err, ErrFooter)
		}
	}
}

// discard is a [Sink] for one stream.
type discard struct{ Sink }

func (discard) Key(Key) error            { return nil }
func (discard) Entry(ID, [][]byte) error { return nil }
func (discard) Stream(*Stream) error     { return nil }

func TestRepeatedNamesCannotBlowUpAPayload(t *testing.T) {
	const entries = 1000
	fields := [][]byte{make([]byte, 256<<10), {'v'}}
	for nodes, want := range map[int]error{1: ErrUnsupported, entries / 100: nil} {
		w := NewPayloadWriter(nil)
		w.Key(Key{Type: TypeStream}, Shape{Len: entries, Bytes: int64(nodes-1)*nodeWeight - entries*entryWeight})
		for i := range uint64(entries) {
			w.Entry(ID{Ms: i + 1}, fields)
		}
		w.Stream(&Stream{LastID: ID{Ms: entries}, EntriesAdded: entries})
		payload, err := w.Payload()
		if err != nil {
			t.Fatal(err)
		}
		if err := ReadPayload(payload, discard{}); !errors.Is(err, want) {
			t.Errorf("in %d nodes: got %v, want %v", nodes, err, want)
		}
	}
}
