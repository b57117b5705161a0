//go:build linux

package main

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A batch is some operations, encoded once. Before each use, the parts that
// vary are overwritten in place, so all of them have a fixed width.
//
// An operation is written as commands parted by ";", and may hold:
//
//	{val}     the payload, of letters
//	{noise}   the payload, of fresh random bytes
//	{seq}     the operation's number, in nine digits
//	{rand:N}  that number scrambled to below N, in nine digits
//	{int:N}   the same, from N/10 to N-1 without zeros in front; N is a power of ten
//	{due}     the Unix time in milliseconds, plus the workload's delay
//	{sent}    when the operation was meant to be sent
//	{sha}     the workload's script
type batch struct {
	wire  []byte
	slots []slot
	// It gets so many answers. Each is of so many replies, and ends so many operations.
	answers, replies, ops int
}

type slot struct {
	kind        slotKind
	at, width   int
	op          uint64 // within the batch
	floor, span uint64
}

type slotKind byte

const (
	seqSlot slotKind = iota
	randSlot
	noiseSlot
	dueSlot
	sentSlot
)

func newBatch(op string, ops int, w *workload) *batch {
	placeholder := regexp.MustCompile(`\{(\w+):?(\d*)\}|.[^{]*`)
	b := &batch{answers: ops, replies: len(commands(op)), ops: 1}
	for i := range ops {
		for _, args := range commands(op) {
			b.wire = fmt.Appendf(b.wire, "*%d\r\n", len(args))
			for _, arg := range args {
				var text []byte
				var slots []slot
				for _, part := range placeholder.FindAllStringSubmatch(arg, -1) {
					if s, ok := newSlot(part[1], part[2], w); ok {
						s.at, s.op = len(text), uint64(i)
						slots, text = append(slots, s), append(text, make([]byte, s.width)...)
					} else {
						text = append(text, w.expand(part[0])...)
					}
				}
				b.wire = fmt.Appendf(b.wire, "$%d\r\n", len(text))
				for _, s := range slots {
					s.at += len(b.wire)
					b.slots = append(b.slots, s)
				}
				b.wire = append(append(b.wire, text...), "\r\n"...)
			}
		}
	}
	return b
}

func newSlot(name, bound string, w *workload) (slot, bool) {
	n, _ := strconv.ParseUint(bound, 10, 64)
	s, ok := map[string]slot{
		"seq":   {kind: seqSlot, width: 9},
		"rand":  {kind: randSlot, width: 9, span: n},
		"int":   {kind: randSlot, width: len(bound) - 1, floor: n / 10, span: n - n/10},
		"noise": {kind: noiseSlot, width: w.payload},
		"due":   {kind: dueSlot, width: 13, floor: uint64(w.delay.Milliseconds())},
		"sent":  {kind: sentSlot, width: 13},
	}[name]
	return s, ok
}

func commands(op string) [][]string {
	var all [][]string
	for command := range strings.FieldsFuncSeq(op, func(r rune) bool { return r == ';' }) {
		all = append(all, strings.Fields(command))
	}
	return all
}

func letters(n int) string {
	text := make([]byte, n)
	for i := range text {
		text[i] = 'a' + byte(rand.IntN(26))
	}
	return string(text)
}

// fill returns the batch for the operations numbered from seq.
func (b *batch) fill(seq uint64, sent time.Duration) []byte {
	for i := range b.slots {
		s := &b.slots[i]
		field := b.wire[s.at : s.at+s.width]
		switch s.kind {
		case seqSlot:
			putDigits(field, seq+s.op)
		case randSlot:
			putDigits(field, s.floor+(scramble(seq+s.op)>>32)*s.span>>32)
		case dueSlot:
			putDigits(field, s.floor+uint64(time.Now().UnixMilli()))
		case sentSlot:
			putDigits(field, uint64(sent))
		case noiseSlot:
			for n := rand.Uint64(); len(field) >= 8; field, n = field[8:], n+1 {
				binary.LittleEndian.PutUint64(field, scramble(n))
			}
		}
	}
	return b.wire
}

func putDigits(field []byte, n uint64) {
	for i := range field {
		field[len(field)-1-i], n = '0'+byte(n%10), n/10
	}
}

func scramble(n uint64) uint64 {
	const odd = 0x9e3779b97f4a7c15
	n *= odd
	n = (n ^ n>>32) * odd
	return n ^ n>>29
}
