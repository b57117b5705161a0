package rdb

import (
	"bytes"
	"encoding/binary"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

var servers = []string{"redis-6.2", "redis-7.2", "redis-7.4", "redis-8.8", "valkey-9.1"}

func fixture(t testing.TB, server string) []byte {
	t.Helper()
	file, err := os.ReadFile(filepath.Join("testdata", server, "dump.rdb"))
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// recorded is what the commands in testdata leave in a server.
func recorded(server string) map[string]string {
	long := strings.Repeat("ab", 50)
	const entries = "stream 1-5[a 1 b 2],2-1[other 3],3-0[a 4],18446744073709551615-1[a 5],last=18446744073709551615-1 "
	const pending = " [{1-5 1000 2} {2-1 2000 1} {3-0 3000 7}],ann[1-5 2-1],bob[3-0]"
	const two = "stream 1-1[a 1],1-2[a 2],last=1-2 deleted=0-0 added=2,"
	want := map[string]string{
		"0/text":       "string hello",
		"0/empty":      "string ",
		"0/binary":     "string \x00\xff\r\n",
		"0/int8":       "string -7",
		"0/int16":      "string -300",
		"0/int32":      "string 70000",
		"0/compressed": "string " + long,
		"0/expiring":   "string@4000000000000 v",
		"0/list": "list a,,0,12,13,-1,127,128,-4096,4096,-32768,32768,-8388608,8388608,2147483648," +
			"-9223372036854775808,007," + long,
		"0/set:int16":    "set -2,1",
		"0/set:int32":    "set 1,70000",
		"0/set:int64":    "set 1,5000000000",
		"0/set:small":    "set 1,a",
		"0/set:large":    "set a," + long,
		"0/zset:small":   "zset 7=2.5,a=1,c=-Inf",
		"0/zset:large":   "zset a=1,b=2.5,c=-Inf,d=+Inf,e=1e+100",
		"0/hash:small":   "hash 2=b,a=1",
		"0/hash:large":   "hash a=1,b=2,c=3,d=4,e=" + long,
		"0/ttl:small":    "hash a=1@4000000000000,b=2",
		"0/ttl:large":    "hash a=1@4000000000000,b=2@4000000000005,c=3,d=4,e=5",
		"0/stream":       entries + "deleted=2-0 added=5,group idle 0-0 read=-1 [],group work 3-0 read=-1" + pending,
		"0/stream:empty": "stream last=0-0 deleted=0-0 added=0,group g 0-0 read=-1 []",
		"0/stream:new":   two + "group g 0-0 read=-1 [{1-1 1000 1} {1-2 1000 1}],ann[1-1 1-2]",
		"0/reprieved":    "string 2",
		"0/later":        "list b,c",
		"0/later:hash":   "hash by=script,n=2",
		"0/later:stream": two + "group g 1-2 read=2 [{1-2 5000 3}],ann[],bob[1-2]",
		"3/elsewhere":    "string v",
	}
	switch server {
	case "redis-8.8":
		want["0/stream:new"] = two + "group g 0-0 read=-1 [{1-1 0 1} {1-2 0 1}],ann[],nacked[1-2 1-1]," +
			"{86400 7 [{producer [{message 1-2}]}] 1 0}"
	case "redis-6.2":
		want["0/stream"] = entries + "deleted=0-0 added=4,group idle 0-0 read=0 [],group work 3-0 read=-1" + pending
		want["0/stream:empty"] = strings.Replace(want["0/stream:empty"], "read=-1", "read=0", 1)
		want["0/stream:new"] = strings.Replace(want["0/stream:new"], "read=-1", "read=0", 1)
		fallthrough
	case "redis-7.2":
		want["0/ttl:small"], want["0/ttl:large"] = "hash a=1,b=2", "hash a=1,b=2,c=3,d=4,e=5"
	}
	// Redis saves what it remembers of a message only while the entry's ID is recent.
	want["0/stream:new"] = strings.ReplaceAll(want["0/stream:new"], "1-2", "4000000000000-0")
	return want
}

func compare(t *testing.T, got, want map[string]string) {
	t.Helper()
	both := maps.Clone(got)
	maps.Copy(both, want)
	for name := range both {
		if got[name] != want[name] {
			t.Errorf("%s:\n got %.300q\nwant %.300q", name, got[name], want[name])
		}
	}
}

func TestReadsWhatRealServersWrote(t *testing.T) {
	for _, server := range servers {
		t.Run(server, func(t *testing.T) {
			file, c := fixture(t, server), &contents{}
			n, err := Read(iotest.OneByteReader(bytes.NewReader(append(file, "more"...))), c)
			if err != nil || n != int64(len(file)) {
				t.Fatalf("read %d bytes of %d: %v", n, len(file), err)
			}
			compare(t, c.text(), recorded(server))
			if !slices.Contains(c.aux, "redis-bits=64") {
				t.Errorf("aux fields: %q", c.aux)
			}
			if server != "redis-6.2" && (len(c.functions) != 1 || !strings.HasPrefix(c.functions[0], "#!lua name=lib\n")) {
				t.Errorf("functions: %q", c.functions)
			}
		})
	}
}

func TestEveryCutAndFlipIsRefused(t *testing.T) {
	for _, server := range []string{"redis-6.2", "redis-8.8"} {
		file := fixture(t, server)
		for i := range file {
			if _, err := readFile(file[:i]); !errors.Is(err, ErrCorrupt) {
				t.Fatalf("%s cut at %d: %v", server, i, err)
			}
			flipped := bytes.Clone(file)
			flipped[i] ^= 1 << (i % 8)
			if _, err := readFile(flipped); err == nil {
				t.Fatalf("%s with byte %d flipped was accepted", server, i)
			}
		}
	}
}

// seal makes a payload of a value, so that its checksum does not hide its faults.
func seal(value string, version uint16) []byte {
	p := binary.LittleEndian.AppendUint16([]byte(value), version)
	return binary.LittleEndian.AppendUint64(p, checksum(0, p))
}

func TestNamesWhatItCannotTake(t *testing.T) {
	for file, want := range map[string]string{
		"REDIS0014\x1c\x02ar\x01":                                     "key \"ar\" in database 0: an array",
		"REDIS0014\xfe\x02\x07\x01v\x81\xbd\xe7-\xa2\xbb\x1e\xb4\x00": "key \"v\" in database 2: a vector set",
		"REDIS0009\x07\x01j\x81\x45\xe2\x52\x38\xdf\x91\x2c\x03":      "module type ReJSON-RL",
		"REDIS0009\xf7\x81\x45\xe2\x52\x38\xdf\x91\x2c\x03":           "module type ReJSON-RL",
		"REDIS0013\xf3": "metadata",
		"VALKEY080\xf3": "slot migration",
		"REDIS0015":     "format REDIS0015",
		"VALKEY081":     "format VALKEY081",
	} {
		if _, err := readFile([]byte(file)); !errors.Is(err, ErrUnsupported) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", file, err, want)
		}
	}
}

func TestLengthsAloneAllocateNothing(t *testing.T) {
	const huge = "\x81\x00\x00\x01\x00\x00\x00\x00\x00"
	for _, value := range []string{"\x00" + huge, "\x01" + huge, "\x00\xc3\x02" + huge + "\x00a", "\x00\xc3" + huge + huge, "\x15" + huge} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := ReadPayload(seal(value, versionShared), &contents{})
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, ErrCorrupt) || used > 1<<20 {
			t.Errorf("%q: %v, after allocating %d bytes", value, err, used)
		}
	}
}

func TestUnsoundStreamsAreRefused(t *testing.T) {
	one, two := ID{1, 0}, ID{2, 0}
	holds := func(name string, ids ...ID) Consumer { return Consumer{Name: name, Pending: SeqOf(ids)} }
	for want, spoil := range map[string]func(v *value, g *Group){
		"":                      func(*value, *Group) {},
		"entry 1-0 is out of":   func(v *value, _ *Group) { slices.Reverse(v.entries) },
		"past its last ID":      func(v *value, _ *Group) { v.stream.LastID = one },
		"than were ever added":  func(v *value, _ *Group) { v.stream.EntriesAdded = 1 },
		"its stated fields":     func(v *value, _ *Group) { v.entries[1].fields = nil },
		`group "g" appears`:     func(v *value, g *Group) { v.stream.Groups = append(v.stream.Groups, *g) },
		`consumer "a" appears`:  func(_ *value, g *Group) { g.Consumers = append(g.Consumers, holds("a")) },
		"1-0 is held twice":     func(_ *value, g *Group) { g.Consumers = append(g.Consumers, holds("b", one)) },
		"2-0 is held twice":     func(_ *value, g *Group) { g.Released = SeqOf([]ID{two}) },
		"or is not pending":     func(_ *value, g *Group) { g.Consumers[0] = holds("a", one, two, ID{3, 0}) },
		"holds pending entry 2": func(_ *value, g *Group) { g.Consumers[0] = holds("a", one) },
		"pending entry 1-0 is":  func(_ *value, g *Group) { g.Pending = SeqOf([]Pending{{ID: one}, {ID: one}}) },
		"IDMP settings":         func(v *value, _ *Group) { v.stream.IDMP = &IDMP{} },
	} {
		fields := [][]byte{{'f'}, {'v'}}
		v := &value{key: Key{Type: TypeStream}, entries: []entry{{one, fields}, {two, fields}}}
		v.stream = &Stream{LastID: two, EntriesAdded: 2, Groups: []Group{{
			Name: "g", Pending: SeqOf([]Pending{{ID: one}, {ID: two}}), Consumers: []Consumer{holds("a", one, two)},
		}}}
		spoil(v, &v.stream.Groups[0])
		err := ReadPayload(v.payload(t, v.shape()), &contents{})
		if want == "" && err != nil || want != "" && (!errors.Is(err, ErrCorrupt) || !strings.Contains(err.Error(), want)) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestBothFormsOfAnItemsSize(t *testing.T) {
	text := strings.Repeat("x", 1<<14-1-5)
	for _, size := range []string{"\x7f\xff", "\x00\xff\xff"} { // as of Redis 8.8, and of 7.2
		item := "\xf0\xfa\x3f\x00\x00" + text + size
		w := NewPayloadWriter(nil)
		w.byte(encSetListpack)
		w.bytes(append(binary.LittleEndian.AppendUint32(nil, uint32(len(item)+7)), "\x01\x00"+item+"\xff"...))
		c := &contents{}
		payload, err := w.Payload()
		if err := errors.Join(err, ReadPayload(payload, c)); err != nil || c.last().String() != "set "+text {
			t.Errorf("%q: %v", size, err)
		}
	}
}

// FuzzRead checks that whatever is accepted can be written and read again.
func FuzzRead(f *testing.F) {
	for _, server := range servers {
		file := fixture(f, server)
		f.Add(file[:len(file)-8])
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		c, err := readFile(append(slices.Clip(body), make([]byte, 8)...)) // no checksum
		if err != nil {
			return
		}
		file, err := c.file(Redis)
		if err != nil {
			t.Fatal(err)
		}
		again, err := readFile(file)
		if err != nil {
			t.Fatal(err)
		}
		compare(t, again.text(), c.text())
	})
}
