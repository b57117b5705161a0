package resp

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"strings"
)

const (
	spaces        = " \t\r\n\v\f"
	escapeLetters = "nrtba"
	escapedBytes  = "\n\r\t\b\a"
)

// SplitWords splits a line as Redis does inline commands and config files: at
// spaces, honouring "double quotes" with escapes and 'single quotes'. It
// reports false if a quote is left open or is not followed by a space.
func SplitWords(line []byte) (words [][]byte, ok bool) {
	for {
		if line = bytes.TrimLeft(line, spaces); len(line) == 0 {
			return words, true
		}
		end := bytes.IndexAny(line, " \t\r\n\"'")
		if end < 0 {
			return append(words, line[:len(line):len(line)]), true
		}
		word := line[:end:end]
		if line = line[end:]; line[0] == '"' || line[0] == '\'' {
			if word, line, ok = unquote(word, line); !ok {
				return nil, false
			}
		}
		words = append(words, word)
	}
}

// unquote appends the quoted text at the start of line to word.
func unquote(word, line []byte) (_, rest []byte, ok bool) {
	quote := line[0]
	for i := 1; i < len(line); i++ {
		c := line[i]
		switch {
		case c == quote:
			rest = line[i+1:]
			return word, rest, len(rest) == 0 || strings.IndexByte(spaces, rest[0]) >= 0
		case c != '\\' || i+1 == len(line) || quote == '\'' && line[i+1] != quote:
		default:
			i++
			c = line[i]
			if k := strings.IndexByte(escapeLetters, c); k >= 0 {
				c = escapedBytes[k]
			} else if c == 'x' && i+2 < len(line) {
				if b, err := hex.AppendDecode(nil, line[i+1:i+3]); err == nil {
					c = b[0]
					i += 2
				}
			}
		}
		word = append(word, c)
	}
	return nil, nil, false
}

// AppendQuoted appends word in double quotes, in printable ASCII, as
// [SplitWords] reads it back.
func AppendQuoted(dst, word []byte) []byte {
	dst = append(dst, '"')
	for _, c := range word {
		switch k := strings.IndexByte(escapedBytes, c); {
		case c == '"' || c == '\\':
			dst = append(dst, '\\', c)
		case k >= 0:
			dst = append(dst, '\\', escapeLetters[k])
		case c < ' ' || c > '~':
			dst = fmt.Appendf(dst, `\x%02x`, c)
		default:
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}
