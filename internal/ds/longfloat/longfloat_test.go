package longfloat

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
)

func mustParse(t testing.TB, text string) Float {
	t.Helper()
	f, ok := Parse([]byte(text))
	if !ok {
		t.Fatalf("Parse(%q) failed", text)
	}
	return f
}

func TestSumsPrintAsInRedis(t *testing.T) {
	for _, c := range [][3]string{
		{"0.1", "0.2", "0.3"},
		{"10.5", "0.1", "10.6"},
		{"5.0e3", "2.0E2", "5200"},
		{"1000", "0.1", "1000.09999999999999998"},
		{"-0", "-0.0", "0"},
		{"0", "-1e-30", "0"},
		{"0", "-6e-18", "-0.00000000000000001"},
		{"0x1.8p1", "0X.8", "3.5"},
		{"1.", "+.5", "1.5"},
		{"0e99999999999999999999", "1", "1"},
		{"18446744073709551615", "2", "18446744073709551616"},
		{"1e30", "0", "1000000000000000000024696061952"},
		{"1e4932", "1e4932", "inf"},
		{"1", "-Infinity", "-inf"},
		{"inf", "-inf", "inf"},
	} {
		sum := mustParse(t, c[0]).Add(mustParse(t, c[1]))
		if got := string(sum.Append(nil)); got != c[2] || sum.IsFinite() == strings.HasSuffix(got, "inf") {
			t.Errorf("%s + %s = %s (finite: %v), want %s", c[0], c[1], got, sum.IsFinite(), c[2])
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for _, text := range []string{
		"", " 1", "1 ", "-", ".", "e1", "1e", "1e+", "--1", "+-1", ".-1", "1.2.3", "1_0", "0x", "0b1", "1p2",
		"nan", "infin", "1\x00", "1.2e4932", "1e-4960", "1e99999999999999999999", strings.Repeat("0", 5120),
	} {
		if _, ok := Parse([]byte(text)); ok {
			t.Errorf("Parse(%q) succeeded", text)
		}
	}
}

func TestMaxIsTheLastFiniteValue(t *testing.T) {
	if Max().Cmp(mustParse(t, "1.18973149535723176502e4932")) != 0 || Max().Neg().Add(Max().Neg()).IsFinite() {
		t.Error("Max is not the greatest long double")
	}
}

func TestAppendAgreesWithMathBig(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 20000 {
		text := fmt.Sprintf("0x%xp%d", rng.Uint64()>>rng.IntN(64), rng.IntN(160)-130)
		f := mustParse(t, text)
		exact, _ := new(big.Float).SetString(text)
		want := strings.TrimSuffix(strings.TrimRight(exact.Text('f', 17), "0"), ".")
		if got := string(f.Append(nil)); got != want {
			t.Fatalf("%s prints as %s, want %s", text, got, want)
		}
	}
}

func BenchmarkIncrement(b *testing.B) {
	var buf []byte
	for b.Loop() {
		value, _ := Parse([]byte("1234.56"))
		step, _ := Parse([]byte("0.25"))
		buf = value.Add(step).Append(buf[:0])
	}
}
