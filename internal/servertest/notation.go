package servertest

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

const wildcard = "…"

// Matches reports whether r is what want describes, in the notation of
// transcripts. A "…" stands for any text; inside quotes it stays inside them,
// and after a colon it is one integer.
func (r Reply) Matches(want string) bool {
	got := r.String()
	if got == want {
		return true
	}
	var pattern strings.Builder
	add := func(text, wild string) {
		pattern.WriteString(strings.ReplaceAll(regexp.QuoteMeta(text), wildcard, wild))
	}
	oneLine := strings.HasPrefix(want, "+") || strings.HasPrefix(want, "-")
	for want != "" {
		n := 1 + strings.IndexAny(want[1:]+`"`, `":`)
		if text, rest, ok := cutQuoted(want); ok && !oneLine {
			add(strconv.Quote(text), `(?:[^"\\]|\\.)*`)
			want = rest
		} else if rest, ok := strings.CutPrefix(want, ":"+wildcard); ok && !oneLine {
			pattern.WriteString(`:-?\d+`)
			want = rest
		} else {
			add(want[:n], ".*")
			want = want[n:]
		}
	}
	matched, err := regexp.MatchString("^"+pattern.String()+"$", got)
	return matched && err == nil
}

// FormatCommand writes args as a transcript does: ["GET","k"].
func FormatCommand(args []string) string {
	quoted := make([]string, len(args))
	for i, arg := range args {
		quoted[i] = strconv.Quote(arg)
	}
	return "[" + strings.Join(quoted, ",") + "]"
}

// ParseCommand is the inverse of FormatCommand.
func ParseCommand(text string) ([]string, error) {
	var args []string
	rest, ok := strings.CutPrefix(strings.TrimSpace(text), "[")
	for ok {
		var arg string
		if arg, rest, ok = cutQuoted(strings.TrimSpace(rest)); !ok {
			break
		}
		args = append(args, arg)
		if rest = strings.TrimSpace(rest); rest == "]" {
			return args, nil
		}
		rest, ok = strings.CutPrefix(rest, ",")
	}
	return nil, fmt.Errorf("not a list of quoted strings: %s", text)
}

func cutQuoted(s string) (text, rest string, ok bool) {
	quoted, err := strconv.QuotedPrefix(s)
	if err != nil || s[0] != '"' {
		return "", s, false
	}
	text, err = strconv.Unquote(quoted)
	return text, s[len(quoted):], err == nil
}
