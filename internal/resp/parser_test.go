package resp_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/millrace-mq/millrace/internal/resp"
)

func roomy() resp.Limits {
	return resp.Limits{BulkBytes: 512 << 20, InlineBytes: 1 << 20, RequestBytes: 1 << 30}
}

// parse feeds input in pieces whose sizes come from piece.
func parse(input string, limits resp.Limits, piece func() int) (all [][]string, _ error) {
	var p resp.Parser
	for input != "" {
		n := copy(p.Space(), input[:min(len(input), piece())])
		p.Filled(n)
		input = input[n:]
		for {
			requests, err := p.Next(limits)
			if err != nil {
				return all, err
			}
			if requests.Len() == 0 {
				break
			}
			for i := range requests.Len() {
				var args []string
				for _, arg := range requests.At(i) {
					args = append(args, string(arg))
				}
				all = append(all, args)
			}
		}
	}
	return all, nil
}

func whole() int    { return 1 << 30 }
func bytewise() int { return 1 }

func TestParsesWhateverThePieces(t *testing.T) {
	for seed := range uint64(20) {
		r := rand.New(rand.NewPCG(seed, 0))
		var w resp.Writer
		var want [][]string
		for range 1 + r.IntN(1200) {
			args := make([]string, 1+r.IntN(1<<r.IntN(8)))
			for i := range args {
				args[i] = strings.Repeat("\r\n$*\x00"[r.IntN(5):], r.IntN(1<<r.IntN(8)))
			}
			w.BulkStrings(args...)
			want = append(want, args)
		}
		got, err := parse(string(w.Bytes()), roomy(), func() int { return 1 + r.IntN(1<<r.IntN(20)) })
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d: got %d requests and %v, want %d", seed, len(got), err, len(want))
		}
	}
}

func TestInlineAndEmptyRequests(t *testing.T) {
	input := "\r\n*0\r\n*-1\r\nPING\n  set  \"a b\\x41\\n\" 'it\\'s' \"\" x\"y z\"\r\n"
	want := [][]string{{"PING"}, {"set", "a bA\n", "it's", "", "xy z"}}
	for _, piece := range []func() int{whole, bytewise} {
		if got, err := parse(input, roomy(), piece); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %q, %v", got, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	stranger, small := roomy(), roomy()
	stranger.LoginArgs, stranger.LoginBulkBytes, small.RequestBytes = 16, 64<<10, 1000
	for _, c := range []struct {
		input, want string
		limits      resp.Limits
	}{
		{"*x\r\n", "invalid multibulk length", roomy()},
		{"*2147483648\r\n", "invalid multibulk length", roomy()},
		{"*1\r\nfoo\r\n", "expected '$', got 'f'", roomy()},
		{"*1\r\n$-1\r\n", "invalid bulk length", roomy()},
		{"*1\r\n$01\r\n", "invalid bulk length", roomy()},
		{"*1\r\n$536870913\r\n", "invalid bulk length", roomy()},
		{"*1\r\n$9223372036854775807\r\n", "invalid bulk length", roomy()},
		{"*" + strings.Repeat("1", 70_000), "too big mbulk count string", roomy()},
		{"*1\r\n$" + strings.Repeat("1", 70_000), "too big bulk count string", roomy()},
		{strings.Repeat("a", 1<<20+1), "too big inline request", roomy()},
		{"get \"a\n", "unbalanced quotes in request", roomy()},
		{"get 'a'b\n", "unbalanced quotes in request", roomy()},
		{"*17\r\n", "unauthenticated multibulk length", stranger},
		{strings.Repeat("a ", 17) + "\n", "unauthenticated multibulk length", stranger},
		{"*1\r\n$65537\r\n", "unauthenticated bulk length", stranger},
		{"*100\r\n" + strings.Repeat("$0\r\n\r\n", 99), "request is larger than client-query-buffer-limit", small},
	} {
		got, err := parse("PING\r\n"+c.input, c.limits, whole)
		if len(got) != 1 || fmt.Sprint(err) != "ERR Protocol error: "+c.want {
			t.Errorf("%.20q: got %q and %v, want PING and %s", c.input, got, err, c.want)
		}
	}
}

func TestClaimedLengthsAllocateNothing(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	if _, err := parse("*2000000000\r\n$500000000\r\nabc", roomy(), bytewise); err != nil {
		t.Fatal(err)
	}
	runtime.ReadMemStats(&after)
	if grown := after.TotalAlloc - before.TotalAlloc; grown > 1<<20 {
		t.Errorf("allocated %d bytes", grown)
	}
}

func FuzzParser(f *testing.F) {
	f.Add("*2\r\n$3\r\nGET\r\n$1\r\nk\r\nset \"a\\x00\" 'b'\r\n*1\r\n$-")
	f.Fuzz(func(t *testing.T, input string) {
		a, errA := parse(input, roomy(), whole)
		b, errB := parse(input, roomy(), bytewise)
		if !reflect.DeepEqual(a, b) || fmt.Sprint(errA) != fmt.Sprint(errB) {
			t.Errorf("whole: %q, %v; byte by byte: %q, %v", a, errA, b, errB)
		}
	})
}

func FuzzQuotedWordsReadBack(f *testing.F) {
	f.Add([]byte("a \"b\"\\\x00\xff\n"))
	f.Fuzz(func(t *testing.T, word []byte) {
		words, ok := resp.SplitWords(resp.AppendQuoted(nil, word))
		if !ok || len(words) != 1 || string(words[0]) != string(word) {
			t.Errorf("got %q, %v", words, ok)
		}
	})
}
