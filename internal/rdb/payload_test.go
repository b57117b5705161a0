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
