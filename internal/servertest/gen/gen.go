// Package gen makes seeded random commands, from one file of templates for
// each family. A family's Commands has one template on each line:
//
//	side = LEFT|RIGHT                       // defines <side> for the lines below
//	3* (LPUSH|RPUSH) <list> {<val>}         // three times as likely as the others
//	LMPOP #{<list>} <side> [COUNT <count>]
//	BLPOP {<list>} <timeout>
//	ZCOUNT <zset> ['(']<-3..3> +inf
//	SPOP <set> [<count>]; DEL $1            // hides which members went
//	ours: XADD <stream> * f <val>
//
// The parts of a template, which join into one argument unless spaces part them:
//
//	a|b (a|b)    one of them
//	[a] [a|b]    sometimes
//	{a}          one to three times; {50..90: a} that many
//	#{a}         the same, after the count
//	<1..9>       a number; <text:1..9> that many letters
//	<name>       a definition, the family's own or one from vars.go
//	'[\x00 '     as it stands, with Go's escapes; '' is an empty argument
//	a; b         two commands, sent together
//	$1           argument 1 of the line's first command
//	$dump        the latest DUMP payload (the other server's, when there are two)
//
// The marks that may come before it, after any weight:
//
//	ours:    not for comparing with Redis: it depends on the time, or is
//	         millrace's own, or Redis gets it wrong
//	exact:   never spoiled
//	sub:     sent by a subscriber
//
// The generator adds the rest: RESP2 and RESP3 connections, MULTI and WATCH,
// keys of the wrong type, and spoiled commands, with an argument dropped,
// doubled or replaced by junk.
//
// Two real clocks never agree. So outside "ours:" lines, take expiry from
// <ttl>, <ttlms>, <at> and <atms>, and blocking timeouts from <timeout>.
package gen

import (
	"math/rand/v2"
	"slices"
	"strings"
)

// Family describes some related commands.
type Family struct {
	Name string
	// With names the families whose commands are mixed in, to make keys of
	// other types.
	With     []string
	Commands string
	// Rules say what may differ from Redis's reply, by lower-case command
	// ("smembers") or subcommand ("xinfo stream").
	Rules Rules
}

// Families returns every family that has commands, then a mix of them all.
func Families() []Family {
	all := slices.DeleteFunc([]Family{
		strFamily(), keyFamily(), listFamily(), bitmapFamily(), setFamily(), hashFamily(), zsetFamily(),
		geoFamily(), hllFamily(), sortFamily(), streamFamily(), dumpFamily(), pubsubFamily(),
		scriptFamily(), functionFamily(),
	}, func(f Family) bool { return strings.TrimSpace(f.Commands) == "" })
	mixed := Family{Name: "mixed"}
	for _, f := range all {
		mixed.With = append(mixed.With, f.Name)
	}
	return append(all, mixed)
}

// Role is what a connection is used for.
type Role byte

// The roles.
const (
	Worker     Role = iota // gets one reply to each command, at once
	Waiter                 // may block
	Subscriber             // gets any number of replies and messages
)

// Step is some commands that one connection sends together.
type Step struct {
	Conn     string // as in transcripts, a name that ends in 3 speaks RESP3
	Role     Role
	Commands [][]string
}

// LatestDump is the argument that stands for the latest DUMP payload.
const LatestDump = "$dump"

// Audience says who will run the commands.
type Audience bool

// The audiences.
const (
	BothServers  Audience = false
	MillraceOnly Audience = true // adds the lines marked "ours:"
)

// Generator makes the steps of one run.
type Generator struct {
	rand       *rand.Rand
	own, other []line
	keyTypes   []string
	seq        int
}

// New returns a generator whose steps depend on its arguments alone.
func New(family Family, seed uint64, audience Audience) *Generator {
	g := &Generator{rand: rand.New(rand.NewPCG(seed, 0))}
	load := func(f Family) []line {
		if slices.Contains(keyTypes(), f.Name) {
			g.keyTypes = append(g.keyTypes, f.Name)
		}
		return slices.DeleteFunc(parseLines(f.Commands, commonVars()), func(l line) bool {
			return l.ours && audience == BothServers
		})
	}
	g.own = load(family)
	for _, f := range Families() {
		if slices.Contains(family.With, f.Name) {
			g.other = append(g.other, load(f)...)
		}
	}
	if len(g.keyTypes) == 0 {
		g.keyTypes = keyTypes()
	}
	return g
}

// Next returns the next step.
func (g *Generator) Next() Step {
	worker := pick(g.rand, []string{"a", "b", "c3"})
	if g.chance(3) {
		return Step{worker, Worker, [][]string{{"WATCH", g.anyKey()}}}
	}
	if g.chance(8) {
		return Step{worker, Worker, g.transaction()}
	}
	l := g.pickLine()
	commands := g.expand(l)
	switch {
	case l.subscriber:
		return Step{pick(g.rand, []string{"s", "s3"}), Subscriber, commands}
	case slices.ContainsFunc(commands, mayBlock):
		return Step{pick(g.rand, []string{"v", "w", "w3"}), Waiter, commands}
	}
	return Step{worker, Worker, commands}
}

func (g *Generator) transaction() [][]string {
	commands := [][]string{{"MULTI"}}
	for range g.rand.IntN(5) {
		if l := g.pickLine(); !l.subscriber {
			commands = append(commands, g.expand(l)...)
		}
	}
	if g.chance(10) {
		return append(commands, []string{"DISCARD"})
	}
	return append(commands, []string{"EXEC"})
}

func (g *Generator) pickLine() line {
	if len(g.own) == 0 || len(g.other) > 0 && g.chance(25) {
		return pick(g.rand, g.other)
	}
	return pick(g.rand, g.own)
}

func (g *Generator) expand(l line) [][]string {
	d := draft{Generator: g, commands: [][]string{nil}}
	l.expr(&d)
	if len(d.commands) == 1 && !l.exact && g.chance(8) {
		d.commands[0] = g.spoil(d.commands[0])
	}
	return d.commands
}

// spoil makes one mistake in a command. No junk is a small positive number,
// which as an expiry or a timeout would start a race.
func (g *Generator) spoil(args []string) []string {
	junk := pick(g.rand, []string{"", "junk", "0", "-1", "100000.5", "nan", " 1", "+", "99999999999999999999"})
	if len(args) == 1 || g.chance(15) {
		return append(args, junk)
	}
	switch i := 1 + g.rand.IntN(len(args)-1); g.rand.IntN(8) {
	case 0:
		return args[:i]
	case 1:
		return slices.Delete(args, i, i+1)
	case 2:
		return slices.Insert(args, i, args[i])
	case 3:
		args[0], args[i] = strings.ToLower(args[0]), strings.ToLower(args[i])
	default:
		args[i] = junk
	}
	return args
}

func (g *Generator) chance(percent int) bool { return g.rand.IntN(100) < percent }

func mayBlock(args []string) bool {
	switch strings.ToUpper(args[0]) {
	case "BLPOP", "BRPOP", "BLMOVE", "BRPOPLPUSH", "BLMPOP", "BZPOPMIN", "BZPOPMAX", "BZMPOP":
		return true
	case "XREAD", "XREADGROUP":
		return slices.ContainsFunc(args, func(arg string) bool { return strings.EqualFold(arg, "BLOCK") })
	}
	return false
}
