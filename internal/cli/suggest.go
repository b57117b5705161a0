package cli

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/millrace-mq/millrace/internal/admin"
	"github.com/millrace-mq/millrace/internal/command"
)

// specOf returns the command that a line calls so far, or nil.
func specOf(commands *command.Table, words [][]byte) *command.Spec {
	for n := min(2, len(words)); n > 0; n-- {
		if s, _ := commands.Find(words[:n]); s != nil {
			return s
		}
	}
	return nil
}

// hint returns a command's syntax, less the leading arguments that line has
// given, in at most room columns.
func hint(commands *command.Table, line string, room int) string {
	words, _ := split([]byte(line))
	s := specOf(commands, words)
	if s == nil {
		return ""
	}
	left := strings.Fields(s.Usage())
	if s.Subcommands != nil {
		left = []string{s.Name, strings.Join(namesUnder(commands, s), "|")}
	}
	for _, word := range words {
		left = after(left, string(word))
	}
	text := strings.Join(left, " ")
	if len(text) > room {
		text = withoutOptions(text)
	}
	if len(text) > room {
		text = text[:room-3] + "..."
	}
	return text
}

// after returns the syntax that is left once word is given. Among options only
// the command's own parser knows which word is which, so it stands still there
// until a required keyword, such as STREAMS, comes.
func after(syntax []string, word string) []string {
	depth := 0
	for i, part := range syntax {
		isKeyword := slices.Contains(strings.Split(part, "|"), strings.ToUpper(word))
		if depth == 0 && part[0] != '[' && (i == 0 || isKeyword) {
			return syntax[i+1:]
		}
		depth += strings.Count(part, "[") - strings.Count(part, "]")
	}
	return syntax
}

// withoutOptions shortens each run of optional arguments to [...].
func withoutOptions(syntax string) string {
	depth := 0
	outer := strings.Map(func(r rune) rune {
		if r == ']' {
			depth--
		}
		inside := depth > 0
		if r == '[' {
			depth++
		}
		if inside {
			return -1
		}
		return r
	}, syntax)
	return strings.ReplaceAll(strings.Join(slices.Compact(strings.Fields(outer)), " "), "[]", "[...]")
}

// namesUnder returns the subcommands of parent, or the commands if it is nil.
func namesUnder(commands *command.Table, parent *command.Spec) (names []string) {
	for _, s := range commands.All() {
		if s.Parent == parent && s.Family != admin.LeftOutFamily {
			names = append(names, strings.ToUpper(s.Name[strings.IndexByte(s.Name, '|')+1:]))
		}
	}
	return names
}

// completions returns the words that may follow before and start with partial.
func completions(commands *command.Table, before, partial string) (matches []string) {
	words := bytes.Fields([]byte(before))
	candidates := []string{"HELP", "CLEAR"}
	if calls(words, "help") {
		candidates, words = groups(commands), words[1:]
	}
	switch s := specOf(commands, words); {
	case len(words) == 0:
		candidates = append(candidates, namesUnder(commands, nil)...)
	case s == nil:
		return nil
	case s.Subcommands != nil:
		candidates = namesUnder(commands, s)
	default:
		candidates = regexp.MustCompile(`[A-Z][A-Z0-9_-]+`).FindAllString(s.Syntax, -1)
	}
	for _, word := range candidates {
		if partial != strings.ToUpper(partial) {
			word = strings.ToLower(word)
		}
		if len(partial) <= len(word) && strings.EqualFold(word[:len(partial)], partial) {
			matches = append(matches, word)
		}
	}
	slices.Sort(matches)
	return slices.Compact(matches)
}
