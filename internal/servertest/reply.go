package servertest

import (
	"slices"
	"strconv"
	"strings"
)

// Kind is a reply's RESP type byte.
type Kind byte

// The kinds of reply.
const (
	Status   Kind = '+'
	Error    Kind = '-'
	Integer  Kind = ':'
	Bulk     Kind = '$'
	Array    Kind = '*'
	Null     Kind = '_'
	Double   Kind = ','
	Boolean  Kind = '#'
	Big      Kind = '('
	Verbatim Kind = '='
	Map      Kind = '%'
	Set      Kind = '~'
	Push     Kind = '>'
	// Broken stands in for a reply that never came; Text says why.
	Broken Kind = '!'
)

// Reply is one RESP2 or RESP3 value.
type Reply struct {
	Kind  Kind
	Nil   bool    // RESP2's $-1 or *-1
	Text  string  // a scalar, as sent
	Elems []Reply // a map's keys and values alternate
	// Slack is how far a number may be from another that Equal accepts.
	Slack float64
}

// Failed reports whether r is an error, or no reply at all.
func (r Reply) Failed() bool { return r.Kind == Error || r.Kind == Broken }

// Int returns the number that r holds, or 0.
func (r Reply) Int() int {
	n, _ := strconv.Atoi(r.Text)
	return n
}

// Texts returns the text of each element.
func (r Reply) Texts() []string {
	texts := make([]string, len(r.Elems))
	for i, e := range r.Elems {
		texts[i] = e.Text
	}
	return texts
}

// Equal reports whether the replies are the same, give or take their Slack.
func (r Reply) Equal(o Reply) bool {
	if r.Kind != o.Kind || r.Nil != o.Nil || !slices.EqualFunc(r.Elems, o.Elems, Reply.Equal) {
		return false
	}
	if r.Text == o.Text {
		return true
	}
	a, errA := strconv.ParseFloat(r.Text, 64)
	b, errB := strconv.ParseFloat(o.Text, 64)
	slack := min(r.Slack, o.Slack)
	return errA == nil && errB == nil && slack > 0 && max(a-b, b-a) <= slack
}

// Sort orders the elements, keeping each run of width together.
func (r *Reply) Sort(width int) {
	runs := slices.Collect(slices.Chunk(r.Elems, width))
	slices.SortFunc(runs, compare)
	r.Elems = slices.Concat(runs...)
}

func compare(a, b []Reply) int {
	for i := range min(len(a), len(b)) {
		if order := strings.Compare(a[i].Text, b[i].Text); order != 0 {
			return order
		} else if order := compare(a[i].Elems, b[i].Elems); order != 0 {
			return order
		}
	}
	return len(a) - len(b)
}

// Fields calls f on whatever follows one of the names, at any depth.
func (r *Reply) Fields(f func(*Reply), names ...string) {
	for i := range r.Elems {
		if i%2 == 1 && slices.Contains(names, r.Elems[i-1].Text) {
			f(&r.Elems[i])
		}
		r.Elems[i].Fields(f, names...)
	}
}

// String writes r in the notation of transcripts.
func (r Reply) String() string {
	var b strings.Builder
	r.format(&b)
	return b.String()
}

func (r Reply) format(b *strings.Builder) {
	if r.Nil || r.Kind != Bulk && r.Kind != Array {
		b.WriteByte(byte(r.Kind))
	}
	switch {
	case r.Nil:
		b.WriteString("-1")
	case r.Kind == Bulk, r.Kind == Verbatim:
		b.WriteString(strconv.Quote(r.Text))
	case r.Kind == Array, r.Kind == Map, r.Kind == Set, r.Kind == Push:
		b.WriteByte('[')
		for i, e := range r.Elems {
			if r.Kind == Map && i%2 == 1 {
				b.WriteString(": ")
			} else if i > 0 {
				b.WriteString(", ")
			}
			e.format(b)
		}
		b.WriteByte(']')
	default:
		b.WriteString(r.Text)
	}
}
