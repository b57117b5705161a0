package lua_test

import (
	"flag"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/millrace-mq/millrace/internal/servertest"
)

var programs = flag.Uint64("programs", 400, "how many random programs of each grammar to compare with Redis")

// A grammar maps each symbol to its expansions, in which <symbol> recurs. The
// first expansion is the one that ends recursion.
type grammar map[string][]string

var symbol = regexp.MustCompile(`<[a-z]+>`)

func (g grammar) expand(random *rand.Rand, name string, depth int) string {
	choices := g[name]
	choice := choices[random.IntN(len(choices))]
	if depth <= 0 && symbol.MatchString(choice) {
		choice = choices[0]
	}
	return symbol.ReplaceAllStringFunc(choice, func(s string) string {
		return g.expand(random, s[1:len(s)-1], depth-1)
	})
}

func words(s string) []string { return strings.Fields(s) }

// Redis shares one constant between 0 and -0, and the sign of a NaN depends on
// the C compiler, so these programs compute only with small whole numbers and
// never negate or multiply by zero.
var languageGrammar = grammar{
	"program": {`local a, b, c, x, y, t, log = 1, 2, 3, nil, 'y', {4, 5, k = 6}, {}
		local function note(...) log[#log + 1] = select('#', ...) .. tostring((...)):sub(1, 5) return ... end
		local function f(...) return ... end
		return {pcall(function(...) <block> <block> end, 7, 8)}, a, b, c, x, y, t, log`},
	"block": {"<statement>", "<statement> <statement>", "<statement>\n<block>"},
	"statement": {
		"<nvar> = <number>;", "<var> = <any>;", "<nvar>, <nvar> = <number>, <number>;", "<var>, <var>, t[<key>] = <list>;",
		"t[<key>] = <any>;", "note(<list>);", "local <nvar> = <number>;", "local <var>, <var> = <list>;",
		"if <test> then <block> end", "if <any> then <block> elseif <test> then <block> else <block> end",
		"for <nvar> = <digit>, 4, <digit> do <block> end", "for _, <var> in ipairs{<list>} do <block> if <test> then break end end",
		"for <var>, <var> in pairs{<fields>} do <block> end", "do <block> end",
		"do local n = 0 while n < 2 and (<test>) do n = n + 1 <block> end end",
		"do local n = 0 repeat n = n + 1 <block> until n > 1 or <test> end",
		"do local g = f f = function(...) <nvar> = <number> return g(<var>, ...) end end",
		"note(pcall(function(<nvar>, ...) <block> return <list> end, <number>));",
		"do local co = coroutine.wrap(function(...) <block> note(coroutine.yield(<list>)) <block> end) note(co()) co(<list>) end",
		"if <test> then return <list> end",
	},
	"nvar":  words("a b c"),
	"var":   words("x y"),
	"digit": words("1 2 3"),
	"key":   {"<digit>", "'k'", "<nvar>", "'k' .. <digit>"},
	"number": {
		"<nvar>", "<digit>", "<nvar>", "<number> + <number>", "(<number> - <number>) % 7", "(<number> % 5 + 1) * <digit>", "#t",
		"((<test>) and <number> or <number>)", "(note(<number>))", "math.max(<number>, <number>)", "select('#', <list>)",
		"(function() <nvar> = <digit> return <nvar> end)()", "<digit> ^ 2",
	},
	"test": {
		"<var>", "<number> <order> <number>", "<number> <order> <number>", "(<any>) == (<any>)", "<var> ~= (<any>)",
		"not (<test>)", "(<test> and <test>)", "(<test> or <test>)", "<test> and <test> or <test>",
	},
	"order": words("< <= > >= == ~="),
	"any": {
		"<var>", "nil", "true", "false", "<number>", "<test>", "'s' .. <nvar> .. <digit>", "t[<key>]", "t.k", "{<fields>}",
		"<any> and <any>", "<any> or <any>", "(<any>)", "f(<list>)", "...", "(...)", "('%d'):format(<number>)",
	},
	"list":   {"<any>", "<any>, <any>", "<any>, <list>"},
	"fields": {"<list>", "k = <any>, <fields>", "[<key>] = <any>; <fields>"},
}

var tableGrammar = grammar{
	"program": {"local t, log = {<items>}, {} <steps> <steps> <steps> <steps> return #t, t, log, pcall(cjson.encode, t), cmsgpack.pack(t)"},
	"items":   {"", "1, <items>", "nil, <items>", "1, 2, 3, 4, 5, 6, 7, <items>", "[<key>] = 1, <items>"},
	"steps":   {"<step>", "<step> <step> <steps>", "<step> log[#log + 1] = #t <steps>"},
	"step": {
		"t[<key>] = <n>", "t[<key>] = nil", "t[#t + 1] = 0", "table.insert(t, <n>, 'i')", "table.remove(t)", "table.remove(t, <n>)",
		"for i = <n>, <n> do t[i] = i end", "for i = <n>, <n> do t[i] = nil end", "for i = <n>, 1, -1 do t['f' .. i] = i end",
	},
	"key": {"<n>", "<n>", "<n>.5", "-<n>", "'k<n>'", "true"},
	"n":   words("1 2 3 4 5 6 7 8 9 12 16 17 33"),
}

var stringGrammar = grammar{
	"program": {`local s, p, all = '<text><text><text>', '<anchor><pattern><pattern><dollar>', {}
		pcall(function() for a, b in s:gmatch(p) do all[#all + 1] = {a, b} end end)
		return all, {pcall(string.find, s, p, <from>)}, {pcall(string.gsub, s, p, '[%1]')},
			string.format('%<flags><size><verb>', <number>)`},
	"text":    {"a", "b", "ab<text>", "1 <text>", "(<text>)", "aa<text>-"},
	"anchor":  {"", "", "^"},
	"dollar":  {"", "", "$"},
	"pattern": {"<set>", "<set><repeat>", "<set><repeat><pattern>", "(<pattern>)", "<pattern><pattern>", "<special>"},
	"special": words("() %b() %f[%w] %1 [ ) %"),
	"set":     words("a b . . %a %d %S [ab] [^a] [%d-] %("),
	"repeat":  words("* + - ?"),
	"from":    words("1 2 -2 40"),
	"flags":   {"", "-", "0", "+", " ", "#", "-0", "+0"},
	"size":    {"", "8", ".0", ".3", "12.5"},
	"verb":    words("d x X o e f g G s"),
	"number":  words("0 1 -7 255 0.5 -12.345 1e6 123456789.125 1e-7"),
}

func TestRandomProgramsAgreeWithRedis(t *testing.T) {
	redis := servertest.StartRedis(t).Dial()
	for name, g := range map[string]grammar{"language": languageGrammar, "tables": tableGrammar, "strings": stringGrammar} {
		m, failures := newMachine(t), 0
		for seed := uint64(0); seed < *programs && failures < 3; seed++ {
			source := g.expand(rand.New(rand.NewPCG(seed, 0)), "program", 4+int(seed%6))
			if got, want := m.outcome(source), redis.Must("EVAL", driver, "0", source).Text; got != want {
				t.Errorf("%s, seed %d:\n%s\n got %s\nwant %s", name, seed, source, got, want)
				failures++
			} else if strings.HasPrefix(got, "syntax") {
				t.Fatalf("the %s grammar is wrong: %s\n%s", name, got, source)
			}
		}
	}
}
