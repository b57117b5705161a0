package lua_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/millrace-mq/millrace/internal/lua"
)

func newFuzzMachine(t testing.TB) *machine {
	m := newMachine(t)
	m.Limits.Memory = 8 << 20
	m.stopAfter(20)
	return m
}

// FuzzSource checks that no source crashes the compiler or the machine, or
// leaves it unfit for the next run.
func FuzzSource(f *testing.F) {
	for _, line := range readLines(f, "testdata/corpus/language.txt") {
		if isProgram(line) {
			f.Add(program(line))
		}
	}
	f.Fuzz(func(t *testing.T, source string) {
		m := newFuzzMachine(t)
		m.outcome(source)
		m.wantOutcome("return 1 + 1", "ok 2")
	})
}

// fuzzProperty runs a script, which asserts something of ARGV[1] and ARGV[2].
func fuzzProperty(f *testing.F, property string, seeds ...[2]string) {
	for _, seed := range seeds {
		f.Add(seed[0], seed[1])
	}
	m := newFuzzMachine(f)
	fn := m.compile(property)
	f.Fuzz(func(t *testing.T, a, b string) {
		m.stopAfter(20)
		if _, err := m.run(fn, []byte(a), []byte(b)); err != nil && !errors.Is(err, errStopped) && !errors.Is(err, lua.ErrMemory) {
			t.Fatal(err)
		}
	})
}

func FuzzPattern(f *testing.F) {
	fuzzProperty(f, `local ok, same = pcall(string.gsub, ARGV[1], ARGV[2], '%0')
		assert(not ok or same == ARGV[1])
		pcall(string.gsub, ARGV[1], ARGV[2], ARGV[1])
		pcall(string.match, ARGV[1], ARGV[2])`,
		[2]string{"a=(b) %2", "(%w+)=%b()%f[%s]()[^%a-z]?.-%1*$"})
}

func FuzzJSON(f *testing.F) {
	fuzzProperty(f, `assert(cjson.decode(cjson.encode(ARGV[2])) == ARGV[2])
		local ok, v = pcall(cjson.decode, ARGV[1])
		if ok then ok, v = pcall(cjson.encode, v) end
		if ok then cjson.decode(v) end`,
		[2]string{`{"a":[1.5e3,true,null,"\ud83d\ude00\n"]}`, "\x00\"\xff"})
}

func FuzzMessagePack(f *testing.F) {
	fuzzProperty(f, `assert(cmsgpack.unpack(cmsgpack.pack(ARGV[2])) == ARGV[2])
		local ok, v = pcall(cmsgpack.unpack, ARGV[1])
		if not ok then return end
		local ok, again = pcall(cmsgpack.unpack, cmsgpack.pack(v))
		-- What is nested 16 deep is packed as nil, as in Redis, and may be a key.
		assert(ok and type(again) == type(v) or again == 'table index is nil', again)`,
		[2]string{strings.Repeat("\x91", 15) + "\x81\x90\x01", ""},
		[2]string{"\x82\xa1a\x92\xd1\xff\x38\xca\x3f\xc0\x00\x00\x01\xc3", "text"})
}

func FuzzFormats(f *testing.F) {
	fuzzProperty(f, `local ok, size = pcall(struct.size, ARGV[1])
		local values = {pcall(struct.unpack, ARGV[1], ARGV[2])}
		assert(not (ok and values[1]) or values[#values] == size + 1)
		pcall(string.format, ARGV[1], ARGV[2], 1.5, -1)`,
		[2]string{">!4bi3dc2", "0123456789abcdefghij"}, [2]string{"Bc0s", "\x01ab\x00"}, [2]string{"%5.2s%#g%-08x", "1"})
}
