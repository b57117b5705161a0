package glob

import (
	"strings"
	"testing"
)

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		pattern, s    string
		exact, folded bool
	}{
		{"", "", true, true},
		{"", "a", false, false},
		{"*", "", true, true},
		{"**", "", false, false},
		{"a**", "a", true, true},
		{"a?c", "abc", true, true},
		{"a?", "a", false, false},
		{"*ab*c", "aabxabc", true, true},
		{"*ab", "aba", false, false},
		{"JOB:*", "job:1", false, true},
		{`\*`, "*", true, true},
		{`\*`, "a", false, false},
		{`a\`, `a\`, true, true},
		{"[abc]", "B", false, true},
		{"[^abc]", "B", true, false},
		{"[c-a]", "b", true, true},
		{"[A-C]x", "bx", false, true},
		{"[ab", "b", true, true},
		{"[", "[", false, false},
		{"[]", "]", false, false},
		{"[^]", "x", true, true},
		{"[a-]", "^", true, true},
		{"[a-]", "-", false, false},
		{`[\]]`, "]", true, true},
		{`[\A]`, "a", false, false},
		{"[a-\xff]", "0", true, true},
		{strings.Repeat("a*", 500) + "b", strings.Repeat("a", 2000), false, false},
		{strings.Repeat("*?", 50000), strings.Repeat("a", 50000), true, true},
	} {
		pattern, s := []byte(c.pattern), []byte(c.s)
		if exact, folded := Match(pattern, s), MatchFold(pattern, s); exact != c.exact || folded != c.folded {
			t.Errorf("%.40q on %.40q: Match %v, MatchFold %v; want %v, %v", c.pattern, c.s, exact, folded, c.exact, c.folded)
		}
	}
}

// exhaustive tries every length for every star.
func exhaustive(pattern, s []byte, fold bool) bool {
	switch {
	case len(pattern) == 0:
		return len(s) == 0
	case pattern[0] == '*':
		return exhaustive(pattern[1:], s, fold) || len(s) > 0 && exhaustive(pattern, s[1:], fold)
	case len(s) == 0:
		return false
	}
	width, ok := matchByte(pattern, s[0], fold)
	return ok && exhaustive(pattern[width:], s[1:], fold)
}

func FuzzMatch(f *testing.F) {
	f.Add([]byte(`*a[^b-d\]]?*\x`), []byte("zaaeqx"), false)
	f.Add([]byte("*[*A*"), []byte("ba"), true)
	f.Fuzz(func(t *testing.T, pattern, s []byte, fold bool) {
		got := match(pattern, s, fold)
		if len(s) > 0 && len(s) <= 10 && len(pattern) <= 16 && got != exhaustive(pattern, s, fold) {
			t.Errorf("match(%q, %q, %v) = %v", pattern, s, fold, got)
		}
	})
}
