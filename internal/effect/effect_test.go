package effect_test

import (
	"errors"
	"fmt"
	"math"
	"testing"

	"github.com/millrace-mq/millrace/internal/effect"
)

func TestOperandsReadBackAndNoPrefixDoes(t *testing.T) {
	var w effect.Writer
	w.Op(7).Uint(math.MaxUint64).Int(math.MinInt64).Count(300).Bool(true).Float(-0.5).String("a").List([][]byte{{}, {'b'}})
	const want = `7 18446744073709551615 -9223372036854775808 300 true -0.5 "a" ["" "b"] false`

	var r effect.Reader
	for n := 1; n <= len(w.Buf); n++ {
		r.Reset(w.Buf[:n])
		got := fmt.Sprintf("%d %d %d %d %v %v %q %q %v", r.Op(), r.Uint(), r.Int(), r.Count(), r.Bool(), r.Float(), r.Bytes(), r.List(), r.More())
		if n < len(w.Buf) && !errors.Is(r.Err(), effect.ErrMalformed) {
			t.Errorf("the first %d bytes read as %s", n, got)
		}
		if n == len(w.Buf) && (got != want || r.Err() != nil) {
			t.Errorf("got %s, %v", got, r.Err())
		}
	}
}
