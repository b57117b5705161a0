package lua_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/millrace-mq/millrace/internal/lua"
)

var errStopped = errors.New("stopped")

// stopAfter has the machine abort at the nth interrupt of a run.
func (m *machine) stopAfter(n int) {
	m.Interrupt = func() error {
		if n--; n <= 0 {
			return errStopped
		}
		return nil
	}
}

func (m *machine) wantOutcome(source, want string) {
	m.t.Helper()
	if got := m.outcome(source); !strings.Contains(got, want) {
		m.t.Errorf("%.200s\n got %.200s\nwant %s", source, got, want)
	}
}

func TestEndlessWorkIsInterrupted(t *testing.T) {
	m := newMachine(t)
	for _, source := range []string{
		"while true do end",
		"repeat until false",
		"for i = 1, math.huge do end",
		"for _ in function() return 1 end do end",
		"for _ in math.abs, 1 do end",
		"local t = {1} for i in ipairs(t) do t[i + 1] = 1 end",
		"local function f() return f() end f()",
		"local function f(n) if n > 0 then f(n - 1) f(n - 1) end end f(99)",
		"while true do pcall(function() while true do end end) end",
		"xpcall(error, function() while true do end end)",
		"while true do coroutine.resume(coroutine.create(function() while true do end end)) end",
		"string.find(('a'):rep(99), ('a*'):rep(30) .. 'b')",
		"string.find(('a'):rep(99), ('.-'):rep(30) .. 'b')",
		"string.find(('('):rep(1e5), '%b()')",
		"local s = ('x'):rep(1e5) for i = 1, 100 do s:find('y') end",
		"local s = ('x'):rep(1e5) for i = 1, 100 do s:match('%d') end",
		"table.insert({}, -2 ^ 40, 1)",
		"load(function() return ' ' end)",
		"local t = {} for i = 1, 99 do t = {t, t} end cjson.encode(t)",
		"local t = {} for i = 1, 15 do t = {t, t, t, t, t, t} end cmsgpack.pack(t)",
		"local a, b = ('x'):rep(1e5), ('x'):rep(1e5) for i = 1, 1000 do local same = a == b end",
	} {
		m.stopAfter(5)
		m.wantOutcome(source, "aborted: stopped")
		m.wantOutcome("return coroutine.running(), 1", "ok nil 1")
	}
}

// Each of these does much work in few turns of a loop and few calls.
func TestLongStepsAreInterrupted(t *testing.T) {
	m := newMachine(t)
	var everyPowerOfTwo strings.Builder // times 4,097, which leads the search for a border astray
	for shift := range 20 {
		fmt.Fprintf(&everyPowerOfTwo, "[%d] = 1, ", 4097<<shift)
	}
	long := strings.Repeat("n = n + 1 ", 4000)
	for _, source := range []string{
		"local n = 0 for i = 1, 2000 do " + long + "end",
		"local n = 0 while n < 8e6 do " + long + "end",
		"local n = 0 for _ in ('x'):rep(2000):gmatch('.') do " + long + "end",
		"local n = 0 for _ in ipairs{('x'):rep(2000):byte(1, -1)} do " + long + "end",
		"local function f(n) " + long + "end for i = 1, 2000 do f(0) end",
		"local function f(n) " + long + "end for i = 1, 2000 do f(0, 0) end",
		"local a, b, same = ('x'):rep(1e5), ('x'):rep(1e5) " + strings.Repeat("same = a == b ", 100),
		"local t = {" + everyPowerOfTwo.String() + "} for i = 1, 4096 do t[i] = 1 end for i = 1, 100 do local n = #t end",
		"local t = {('x'):rep(1e5), true} for i = 1, 100 do pcall(table.concat, t) end",
	} {
		fn := m.compile(source)
		m.stopAfter(5)
		if _, err := m.run(fn); !errors.Is(err, errStopped) {
			t.Errorf("%.100s: got %v", source, err)
		}
		m.Interrupt = nil
	}
}

func TestMemoryIsBounded(t *testing.T) {
	m := newMachine(t)
	m.Limits.Memory = 1 << 20
	for _, source := range []string{
		"local t = {} while true do t[#t + 1] = 1 end",
		"local t = {} for i = 1, math.huge do t['k' .. i] = 1 end",
		"local t while true do t = {t} end",
		"local s = 'x' while true do s = s .. s end",
		"local f while true do local g = f f = function() return g end end",
		"local t = {} while true do local s = ('x'):rep(1e4) t[#t + 1] = s:gmatch('x') end",
		"local t = {} while true do local co = coroutine.wrap(function() coroutine.yield() end) co() t[co] = 1 end",
		"local function f() local s = ('x'):rep(1e5) coroutine.wrap(f)() end f()",
		"local function f(...) return f(1, ...) end f(unpack({}, 1, 1e5))",
		"local t = {} while true do t[#t + 1] = loadstring('return 1') end",
		"pcall(string.rep, 'x', 2 ^ 50)",
		"pcall(string.gsub, ('x'):rep(1e4), '.', ('y'):rep(1e4))",
		"pcall(cjson.decode, '[' .. ('{},'):rep(1e5) .. '1]')",
		"pcall(cmsgpack.unpack, ('\\144'):rep(1e5))",
		"local s = ('x'):rep(1e5) s:gsub('^' .. ('('):rep(30) .. '.*' .. (')'):rep(30), error)",
		"local p = 'x' .. ('y?'):rep(2000) local function f() ('x'):gsub(p, f) end f()",
		"pcall(loadstring, ('f() '):rep(1e5))",
	} {
		m.wantOutcome(source, "aborted: not enough memory")
	}
	for _, source := range []string{
		"for i = 1, 1e5 do local t = {i, 'garbage' .. i} end",
		"local s, t = ('x'):rep(1e5), {} for i = 1, 1000 do t[i] = s local copy = s .. i end",
		"for i = 1, 2000 do coroutine.wrap(function() coroutine.yield() end)() end",
	} {
		m.wantOutcome(source, "ok")
	}
}

func TestDepthIsBounded(t *testing.T) {
	m := newMachine(t)
	const tooDeep = "chunk has too many syntax levels"
	for source, want := range map[string]string{
		"return " + strings.Repeat("(", 900) + "1" + strings.Repeat(")", 900): "ok 1",
		"return " + strings.Repeat("(", 1e5):                                  tooDeep,
		strings.Repeat("do ", 1e5):                                            tooDeep,
		"local a = 1 return a" + strings.Repeat("+a", 9999):                   "ok 10000",
		"local a = 1 return a" + strings.Repeat("+a", 6e4):                    tooDeep,

		"local function f() return (f()) end f()":                           "stack overflow",
		"local function f() ('x'):gsub('.', f) end f()":                     "C stack overflow",
		"local function f() coroutine.wrap(f)() end f()":                    "C stack overflow",
		"local function f() error(f) end return xpcall(f, f)":               "error in error handling",
		"return ('a'):rep(2e4):find(('a?'):rep(2e4))":                       "pattern too complex",
		"cmsgpack.unpack(('\\145'):rep(1e5))":                               "too many nested",
		"cjson.decode_max_depth(1e9) cjson.decode(('['):rep(1e6))":          "too many nested",
		"return select('#', unpack({}, 1, 1e6)), pcall(unpack, {}, 0, 1e6)": `ok 1000000 false "too many results`,
	} {
		m.wantOutcome(source, want)
	}
}

func TestSettingsEndWithTheRun(t *testing.T) {
	m := newMachine(t)
	m.wantOutcome("cjson.encode_number_precision(2) return cjson.encode(math.pi)", `ok "3.1"`)
	m.wantOutcome("return cjson.encode(math.pi)", `ok "3.1415926535898"`)

	next := m.outcome("math.randomseed(1) return math.random()")
	m.outcome("math.randomseed(1)")
	if got := m.outcome("return math.random()"); got == next {
		t.Errorf("a seed outlived its run: %s", got)
	}
}

func TestShortRunDoesNotAllocate(t *testing.T) {
	m := newMachine(t)
	fn := m.compile("local key = 'stock:' .. ARGV[1] if tonumber(ARGV[2]) > 0 then return key:upper() end")
	var result lua.Value
	argv := [][]byte{[]byte("77"), []byte("12")}
	if allocs := testing.AllocsPerRun(1000, func() { result, _ = m.run(fn, argv...) }); allocs != 0 || result.Str() != "STOCK:77" {
		t.Errorf("got %v in %v allocations", result, allocs)
	}
}
