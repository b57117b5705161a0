package resp_test

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/millrace-mq/millrace/internal/resp"
)

// FuzzReply checks that a reply reads the same in any pieces, and holds no more than was sent.
func FuzzReply(f *testing.F) {
	f.Add("*4\r\n$3\r\na\r\n\r\n%1\r\n+k\r\n,1.5\r\n~2\r\n_\r\n#t\r\n>2\r\n=7\r\ntxt:abc\r\n*-1\r\n")
	f.Add("-ERR no\r\n")
	var size func(r resp.Reply) int
	size = func(r resp.Reply) int {
		n := 1 + len(r.Text)
		for _, elem := range r.Elems {
			n += size(elem)
		}
		return n
	}
	f.Fuzz(func(t *testing.T, wire string) {
		a, errA := resp.ReadReply(bufio.NewReader(strings.NewReader(wire)))
		b, errB := resp.ReadReply(bufio.NewReaderSize(iotest.OneByteReader(strings.NewReader(wire)), 16))
		if (errA == nil) != (errB == nil) || errA == nil && (!reflect.DeepEqual(a, b) || size(a) > len(wire)) {
			t.Errorf("whole: %v, %v; byte by byte: %v, %v", a, errA, b, errB)
		}
	})
}

// FuzzWriter checks that no text forges a reply, and no reply passes MaxBytes by much.
func FuzzWriter(f *testing.F) {
	f.Add("a\r\n+OK\r\n", true, uint16(0))
	f.Add("", false, uint16(100))
	f.Fuzz(func(t *testing.T, text string, resp3 bool, maxBytes uint16) {
		w := resp.Writer{RESP3: resp3, MaxBytes: int(maxBytes)}
		all := w.Begin()
		for range 10 {
			w.BulkString(text)
			w.Status(text)
			w.Error(resp.Error(text))
			w.Verbatim("txt", text)
			w.Double(-1.2345678901234567e-300)
			w.Int(-1 << 63)
		}
		if w.End(all, resp.TypeArray, 60); maxBytes > 0 && w.Len() > int(maxBytes)+64 {
			t.Fatalf("wrote %d bytes", w.Len())
		}
		if w.Overflowed() {
			return
		}
		in := bufio.NewReader(bytes.NewReader(w.Bytes()))
		r, err := resp.ReadReply(in)
		if _, end := in.ReadByte(); err != nil || !errors.Is(end, io.EOF) || len(r.Elems) != 60 || r.Elems[54].Text != text || r.Elems[57].Text != text {
			t.Errorf("%q reads as %v, %v", w.Bytes(), r, err)
		}
	})
}
