package resp_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/millrace-mq/millrace/internal/resp"
)

func writeEveryType(w *resp.Writer) {
	outer := w.Begin()
	w.Error(errors.New("two\r\n+lines"))
	w.Null()
	w.NullArray()
	w.Bool(true)
	w.Double(1.5)
	w.BigNumber("12")
	w.Verbatim("txt", "hi")
	w.Set(0)
	w.Int(-100)
	w.BulkInt(7)
	w.End(outer, resp.TypeMap, 5)
}

func TestBothProtocols(t *testing.T) {
	for resp3, want := range map[bool]string{
		false: "*10|-ERR two  +lines|$-1|*-1|:1|$3|1.5|$2|12|$2|hi|*0|:-100|$1|7|",
		true:  "%5|-ERR two  +lines|_|_|#t|,1.5|(12|=6|txt:hi|~0|:-100|$1|7|",
	} {
		w := resp.Writer{RESP3: resp3}
		writeEveryType(&w)
		if got := strings.ReplaceAll(string(w.Bytes()), "\r\n", "|"); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestTape(t *testing.T) {
	w := resp.Writer{RESP3: true, Tape: true}
	writeEveryType(&w)
	var types, texts string
	var numbers []int64
	for tape := w.Bytes(); len(tape) > 0; {
		var token resp.Token
		token, tape = resp.ReadToken(tape)
		types, texts, numbers = types+string(token.Type), texts+string(token.Text), append(numbers, token.N)
	}
	if types != "%-__#,(=~:$" || texts != "ERR two\r\n+linest12txt:hi7" ||
		numbers[0] != 5 || math.Float64frombits(uint64(numbers[5])) != 1.5 || numbers[9] != -100 {
		t.Errorf("got %q, %q, %d", types, texts, numbers)
	}
}

func TestAReplyCannotOutgrowItsLimit(t *testing.T) {
	w := resp.Writer{MaxBytes: 1000}
	for range 1000 {
		w.BulkString("0123456789")
	}
	if !w.Overflowed() || w.Len() > 4000 {
		t.Errorf("overflowed: %v, with %d bytes", w.Overflowed(), w.Len())
	}
}

func TestNumbers(t *testing.T) {
	for text, want := range map[string]int64{"0": 0, "-1": -1, "9223372036854775807": math.MaxInt64, "-9223372036854775808": math.MinInt64} {
		if got, ok := resp.ParseInt([]byte(text)); !ok || got != want {
			t.Errorf("ParseInt(%q) = %d, %v", text, got, ok)
		}
	}
	for _, text := range []string{"", "-", "+1", "01", "-0", " 1", "1.0", "9223372036854775808", "-9223372036854775809", "18446744073709551617"} {
		if _, ok := resp.ParseInt([]byte(text)); ok {
			t.Errorf("ParseInt took %q", text)
		}
	}
	for _, text := range []string{"", "nan", " 1", "1 ", "1_0", "1e999", "1e-999", "0x"} {
		if _, ok := resp.ParseDouble([]byte(text)); ok {
			t.Errorf("ParseDouble took %q", text)
		}
	}
	// As Redis 8.8 prints each score.
	for text, want := range map[string]string{
		"+Inf": "inf", "0x10": "16", "0e5": "0", ".1": "0.1", "1e17": "100000000000000000", "1e20": "1e+20", "1e-6": "0.000001",
		"1e-7": "1e-7", "0.00012345678": "1.2345678e-4", "0.0012345678": "0.0012345678", "12345.1234567": "1.23451234567e+4",
		"123456789012345678901234": "123456789012345690000000", "1.234567890123e19": "12345678901230000000",
	} {
		f, ok := resp.ParseDouble([]byte(text))
		if got := string(resp.AppendDouble(nil, f)); !ok || got != want {
			t.Errorf("%s prints as %s, want %s", text, got, want)
		}
	}
}
