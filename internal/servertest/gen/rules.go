package gen

import (
	"maps"
	"slices"
	"strings"

	"github.com/millrace-mq/millrace/internal/servertest"
)

// A Rule takes out of a reply what may differ between two correct servers.
// It is never given an error.
type Rule func(args []string, r *servertest.Reply)

// Rules holds a rule for each command that needs one.
type Rules map[string]Rule

// AllRules returns the rules of every family.
func AllRules() Rules {
	rules := Rules{"pexpiretime": Near(SkewMs), "hpexpiretime": Near(SkewMs)} // digests use these
	for _, f := range Families() {
		maps.Copy(rules, f.Rules)
	}
	return rules
}

// Apply runs the rule for the command args on its reply.
func (rules Rules) Apply(args []string, r *servertest.Reply) {
	for n := min(2, len(args)); n > 0 && !r.Failed() && r.Kind != servertest.Status; n-- {
		if rule, ok := rules[strings.ToLower(strings.Join(args[:n], " "))]; ok {
			rule(args, r)
			return
		}
	}
}

// How far apart two servers may run one command, on a busy machine.
const (
	SkewSeconds = 5
	SkewMs      = SkewSeconds * 1000
)

// Unordered ignores the order of elements.
func Unordered(_ []string, r *servertest.Reply) { r.Sort(1) }

// UnorderedPairs ignores the order of a map, or of a flat list of pairs.
func UnorderedPairs(_ []string, r *servertest.Reply) { r.Sort(2) }

// Shape keeps types and lengths only: for random picks and internals.
func Shape(args []string, r *servertest.Reply) {
	r.Text = "…"
	Each(Shape)(args, r)
}

// Near lets numbers at any depth differ by slack, except -1 and -2, which
// say that there is no time to tell.
func Near(slack float64) Rule {
	return func(args []string, r *servertest.Reply) {
		if r.Text != "-1" && r.Text != "-2" {
			r.Slack = slack
		}
		Each(Near(slack))(args, r)
	}
}

// Each applies a rule to every element.
func Each(rule Rule) Rule {
	return func(args []string, r *servertest.Reply) {
		for i := range r.Elems {
			rule(args, &r.Elems[i])
		}
	}
}

// At applies a rule to element i, if there is one.
func At(i int, rule Rule) Rule {
	return func(args []string, r *servertest.Reply) {
		if i < len(r.Elems) {
			rule(args, &r.Elems[i])
		}
	}
}

// Fields applies a rule to the values of the named fields, at any depth.
func Fields(rule Rule, names ...string) Rule {
	return func(args []string, r *servertest.Reply) {
		r.Fields(func(value *servertest.Reply) { rule(args, value) }, names...)
	}
}

// Given applies a rule to commands that have this argument, in any case.
func Given(arg string, rule Rule) Rule {
	return func(args []string, r *servertest.Reply) {
		if slices.ContainsFunc(args, func(a string) bool { return strings.EqualFold(a, arg) }) {
			rule(args, r)
		}
	}
}

// All applies the rules in turn.
func All(rules ...Rule) Rule {
	return func(args []string, r *servertest.Reply) {
		for _, rule := range rules {
			rule(args, r)
		}
	}
}
