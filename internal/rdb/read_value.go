package rdb

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
)

// MaxFieldDeadlineMs is the latest deadline of a hash field that Redis's files hold.
const MaxFieldDeadlineMs = 1<<48 - 1

func (d *decoder) typeOf(enc byte) Type {
	switch valkey := d.version == versionValkey; {
	case valkey && enc == encHashValkey:
		return TypeHash
	case valkey && enc > encHashValkey:
		d.corrupt("Valkey has no value type %d", enc)
	}
	switch enc {
	case encString:
		return TypeString
	case encList, encListZiplist, encListZiplists, encListListpacks:
		return TypeList
	case encSet, encSetIntset, encSetListpack:
		return TypeSet
	case encZSet, encZSetText, encZSetZiplist, encZSetListpack:
		return TypeSortedSet
	case encHash, encHashZiplist, encHashListpack, encHashExpiring, encHashListpackTTL:
		return TypeHash
	case encStream, encStreamCounted, encStreamActive, encStreamIDMP, encStreamReleased:
		return TypeStream
	case encModule, encModuleOld:
		d.module()
	case encArray:
		d.unsupported("an array")
	}
	d.fail(fmt.Errorf("%w: no release from Redis 5 on writes value type %d", ErrCorrupt, enc))
	return 0
}

func (d *decoder) value(enc byte, key Key) {
	if key.Type = d.typeOf(enc); !d.ok() {
		return
	}
	d.fail(d.sink.Key(key))
	switch enc {
	case encString:
		d.plainElement(enc, 0)
	case encList, encSet, encZSet, encZSetText, encHash, encHashValkey, encHashExpiring:
		var baseMs int64
		if enc == encHashExpiring {
			baseMs = d.timeMs()
		}
		for range d.repeat {
			d.plainElement(enc, baseMs)
		}
	case encListZiplist, encZSetZiplist, encHashZiplist:
		d.packedElements(key.Type, true, false)
	case encSetListpack, encZSetListpack, encHashListpack:
		d.packedElements(key.Type, false, false)
	case encHashListpackTTL:
		d.timeMs() // the earliest deadline
		d.packedElements(key.Type, false, true)
	case encListZiplists, encListListpacks:
		for range d.repeat {
			d.listNode(enc)
		}
	case encSetIntset:
		d.intset()
	default:
		d.stream(enc)
	}
}

func (d *decoder) emit(e Element) {
	switch {
	case math.IsNaN(e.Score):
		d.corrupt("a score is not a number")
	case e.ExpireAtMs < 0:
		d.corrupt("a field's deadline is out of range")
	case d.ok():
		e.ExpireAtMs = min(e.ExpireAtMs, MaxFieldDeadlineMs) // Valkey allows later ones
		d.fail(d.sink.Element(e))
	}
}

func (d *decoder) plainElement(enc byte, baseMs int64) {
	var e Element
	if enc == encHashExpiring {
		if after := d.length(); after != 0 {
			e.ExpireAtMs = baseMs + int64(after-1)
		}
	}
	d.a = d.bytes(d.a)
	e.Data = d.a
	switch enc {
	case encHash, encHashExpiring, encHashValkey:
		d.b = d.bytes(d.b)
		e.Value = d.b
	case encZSet:
		e.Score = math.Float64frombits(d.uint64())
	case encZSetText:
		e.Score = d.textScore()
	}
	if enc == encHashValkey {
		if at := d.timeMs(); at != -1 {
			e.ExpireAtMs = max(at, 1)
		}
	}
	d.emit(e)
}

func (d *decoder) textScore() float64 {
	switch n := d.byte(); n {
	case 253:
		return math.NaN()
	case 254:
		return math.Inf(1)
	case 255:
		return math.Inf(-1)
	default:
		return parseScore(d.fixed(int(n)))
	}
}

// parseScore returns NaN for anything but a number.
func parseScore(text []byte) float64 {
	f, err := strconv.ParseFloat(string(text), 64)
	if err != nil {
		return math.NaN()
	}
	return f
}

func (d *decoder) packedElements(t Type, ziplist, deadlines bool) {
	for d.openPack(ziplist); d.more(); {
		e := Element{Data: d.text()}
		switch t {
		case TypeHash:
			e.Value = d.text()
		case TypeSortedSet:
			e.Score = parseScore(d.text())
		}
		if deadlines {
			e.ExpireAtMs = d.number()
		}
		d.emit(e)
	}
}

func (d *decoder) listNode(enc byte) {
	const plain, packed = 1, 2
	container := uint64(packed)
	if enc == encListListpacks {
		container = d.length()
	}
	switch container {
	case plain:
		d.plainElement(encList, 0)
	case packed:
		d.packedElements(TypeList, enc == encListZiplists, false)
	default:
		d.corrupt("a list node is of kind %d", container)
	}
}

// intset reads width:4 count:4 followed by integers of that width.
func (d *decoder) intset() {
	if d.b = d.bytes(d.b); len(d.b) < 8 {
		d.corrupt("a set of integers has no header")
		return
	}
	width, count, rest := binary.LittleEndian.Uint32(d.b), binary.LittleEndian.Uint32(d.b[4:]), d.b[8:]
	if width != 2 && width != 4 && width != 8 || uint64(width)*uint64(count) != uint64(len(rest)) {
		d.corrupt("a set of integers is not of its stated size")
	}
	for ; len(rest) > 0 && d.ok(); rest = rest[width:] {
		d.a = strconv.AppendInt(d.a[:0], signed(rest[:width]), 10)
		d.emit(Element{Data: d.a})
	}
}
