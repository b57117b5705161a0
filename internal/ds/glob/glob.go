// Package glob matches byte strings against Redis's patterns.
//
// In a pattern, * is any run of bytes, ? is any one byte, [a-cx] and [^a-cx]
// are classes, and a backslash makes the next byte literal. No pattern is
// malformed. Matching takes constant space, and time at most proportional to
// the product of the two lengths.
package glob

// Match reports whether pattern matches all of s.
func Match(pattern, s []byte) bool { return match(pattern, s, false) }

// MatchFold is Match without regard to the case of ASCII letters.
func MatchFold(pattern, s []byte) bool { return match(pattern, s, true) }

func match(pattern, s []byte, fold bool) bool {
	if len(s) == 0 {
		// In KEYS and SCAN, a lone star matches the empty key but two do not.
		return len(pattern) == 0 || string(pattern) == "*"
	}
	// Only the latest star is ever retried: it can absorb whatever an earlier one could.
	p, afterStar, absorbed := 0, -1, 0
	for i := 0; i < len(s); {
		if p < len(pattern) {
			if pattern[p] == '*' {
				if p++; p == len(pattern) {
					return true
				}
				afterStar, absorbed = p, i
				continue
			}
			if width, ok := matchByte(pattern[p:], s[i], fold); ok {
				p, i = p+width, i+1
				continue
			}
		}
		if afterStar < 0 {
			return false
		}
		absorbed++
		p, i = afterStar, absorbed
	}
	for p < len(pattern) && pattern[p] == '*' {
		p++
	}
	return p == len(pattern)
}

// matchByte matches c against the element that starts pattern, and returns that element's width.
func matchByte(pattern []byte, c byte, fold bool) (width int, ok bool) {
	switch {
	case pattern[0] == '?':
		return 1, true
	case pattern[0] == '[':
		return matchClass(pattern, c, fold)
	case pattern[0] == '\\' && len(pattern) > 1:
		return 2, lower(pattern[1], fold) == lower(c, fold)
	}
	return 1, lower(pattern[0], fold) == lower(c, fold)
}

// matchClass keeps Redis's quirks: the end of the pattern closes a class, a
// range may run backwards or end in ']', its bytes compare as signed, and an
// escaped byte is never folded.
func matchClass(pattern []byte, c byte, fold bool) (width int, ok bool) {
	rest := pattern[1:]
	negated := len(rest) > 0 && rest[0] == '^'
	if negated {
		rest = rest[1:]
	}
	folded := int8(lower(c, fold))
	for len(rest) > 0 && rest[0] != ']' {
		switch {
		case rest[0] == '\\' && len(rest) > 1:
			ok = ok || rest[1] == c
			rest = rest[2:]
		case len(rest) > 2 && rest[1] == '-':
			from, to := min(int8(rest[0]), int8(rest[2])), max(int8(rest[0]), int8(rest[2]))
			ok = ok || int8(lower(byte(from), fold)) <= folded && folded <= int8(lower(byte(to), fold))
			rest = rest[3:]
		default:
			ok = ok || int8(lower(rest[0], fold)) == folded
			rest = rest[1:]
		}
	}
	return len(pattern) - max(len(rest)-1, 0), ok != negated
}

func lower(c byte, fold bool) byte {
	if fold && 'A' <= c && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}
