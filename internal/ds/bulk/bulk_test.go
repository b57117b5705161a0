package bulk

import (
	"bytes"
	"testing"
)

func TestAppendIsAppend(t *testing.T) {
	text := bytes.Repeat([]byte("abcdefg"), 2*stepBytes/7+9)
	for _, size := range []int{0, 1, stepBytes, stepBytes + 1, len(text)} {
		for _, split := range []int{0, size / 2, size} {
			if got := Append(bytes.Clone(text[:split]), text[split:size]); !bytes.Equal(got, text[:size]) {
				t.Errorf("%d bytes and %d more came out wrong", split, size-split)
			}
		}
	}
}
