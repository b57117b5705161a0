//go:build linux

package main

import (
	"bytes"
	"fmt"
)

// scanner finds where replies end, without allocating. No workload expects an
// error or a nil, so either is a failure.
type scanner struct {
	open   int // values still to come in the current reply
	bulks  int // bulk strings seen in it
	onBulk func(index int, text []byte)
}

// scan returns how many bytes it used, and how many replies ended in them.
func (s *scanner) scan(in []byte) (used, replies int, err error) {
	for used < len(in) {
		kind, n, end := in[used], 0, used+1
		for ; end < len(in) && in[end]-'0' <= 9; end++ {
			n = n*10 + int(in[end]-'0')
		}
		if end < len(in) && in[end] != '\r' {
			rest := bytes.IndexByte(in[end:], '\r')
			if rest < 0 {
				break
			}
			if end += rest; kind != '+' && kind != ':' && kind != ',' {
				kind = '-'
			}
		}
		if end += 2; end > len(in) {
			break
		}
		inside := 0
		switch kind {
		case '$':
			if end+n+2 > len(in) {
				return used, replies, nil
			}
			if s.onBulk != nil {
				s.onBulk(s.bulks, in[end:end+n])
			}
			s.bulks++
			end += n + 2
		case '*', '~', '>':
			inside = n
		case '%':
			inside = 2 * n
		case '-', '_':
			return used, replies, fmt.Errorf("unexpected reply %q", in[used:end-2])
		}
		used = end
		if s.open = max(s.open, 1) - 1 + inside; s.open == 0 {
			s.bulks = 0
			replies++
		}
	}
	return used, replies, nil
}
