package longfloat

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestAgreesWithBigFloats(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	digits := func(n int) (s string) {
		for run := []string{"0123456789", "09", "05"}[random.IntN(3)]; len(s) < n; {
			s += string(run[random.IntN(len(run))])
		}
		return s
	}
	draw := func() (Float, *big.Float) {
		text := []string{"", "-"}[random.IntN(2)] + digits(1+random.IntN(1+random.IntN(24))) + "." + digits(random.IntN(22))
		if random.IntN(8) == 0 {
			text += fmt.Sprint("e", random.IntN(100)-50)
		}
		f, ok := Parse([]byte(text))
		exact, _ := new(big.Rat).SetString(text)
		if !ok {
			t.Fatalf("%s was refused", text)
		}
		return f, new(big.Float).SetPrec(precision).SetRat(exact)
	}
	for range 20_000 {
		f, x := draw()
		g, y := draw()
		sum, want := f.Add(g), new(big.Float).Add(x, y)
		got := new(big.Float).SetUint64(sum.mantissa)
		if got.SetMantExp(got, sum.exponent-precision); sum.negative {
			got.Neg(got)
		}
		text := strings.TrimSuffix(strings.TrimRight(want.Text('f', 17), "0"), ".")
		if text == "-0" {
			text = "0"
		}
		if got.Cmp(want) != 0 || string(sum.Append(nil)) != text || f.Cmp(g) != x.Cmp(y) {
			t.Fatalf("%v + %v = %s, want %s; they compare as %d", x, y, sum.Append(nil), text, f.Cmp(g))
		}
	}
}
