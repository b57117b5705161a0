package gen

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"testing"
)

func TestTemplates(t *testing.T) {
	for template, want := range map[string][]string{
		`A (b|c d)`:           {`[["A" "b"]]`, `[["A" "c" "d"]]`},
		`A ['(']<1..1> '' $`:  {`[["A" "(1" "" "$"]]`, `[["A" "1" "" "$"]]`},
		`A #{1..2: k v} >`:    {`[["A" "1" "k" "v" ">"]]`, `[["A" "2" "k" "v" "k" "v" ">"]]`},
		`A k'\x00'; B $1 $x`:  {`[["A" "k\x00"] ["B" "k\x00" "$x"]]`},
		"x = 1|2\n2* A <x>-0": {`[["A" "1-0"]]`, `[["A" "2-0"]]`},
	} {
		g := New(Family{Commands: template}, 1, BothServers)
		l, seen := g.own[0], map[string]bool{}
		l.exact = true
		for range 100 {
			seen[fmt.Sprintf("%q", g.expand(l))] = true
		}
		if got := slices.Sorted(maps.Keys(seen)); !slices.Equal(got, want) {
			t.Errorf("%s gave %s, want %s", template, got, want)
		}
	}
}

func TestStepsDependOnTheSeedAlone(t *testing.T) {
	for _, f := range Families() {
		a, b := New(f, 7, MillraceOnly), New(f, 7, MillraceOnly)
		for range 500 {
			if x, y := a.Next(), b.Next(); !reflect.DeepEqual(x, y) {
				t.Fatalf("%s: %v, then %v", f.Name, x, y)
			}
		}
	}
}
