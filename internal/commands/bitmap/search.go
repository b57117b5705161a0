package bitmap

import (
	"bytes"
	"math/bits"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/ds/bitwise"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

// An extent is the part of a string that BITCOUNT or BITPOS looks at.
type extent struct {
	command.Bounds
	unitBits int
}

func wholeString() extent { return extent{command.Bounds{End: -1}, 8} }

func (e *extent) parseUnit(arg []byte) error {
	if command.Is(arg, "bit") {
		e.unitBits = 1
	} else if !command.Is(arg, "byte") {
		return command.ErrSyntax
	}
	return nil
}

// bits returns the half-open range of bits that e covers in text.
func (e *extent) bits(text []byte) (from, to int) {
	from, to = e.InString(len(text) * 8 / e.unitBits)
	return from * e.unitBits, to * e.unitBits
}

func bitcount(tx *keyspace.Tx, args [][]byte, w *resp.Writer) (err error) {
	e := wholeString()
	switch len(args) {
	case 2:
		n, err := tx.CountBits(args[1])
		w.Count(n)
		return err
	case 4, 5:
		if e.Bounds, err = command.ParseBounds(args[2], args[3]); err == nil && len(args) == 5 {
			err = e.parseUnit(args[4])
		}
	default:
		err = command.ErrSyntax
	}
	if err != nil {
		return err
	}
	text, err := tx.String(args[1])
	from, to := e.bits(text)
	if from == to || e.Inverted() {
		w.Int(0)
		return err
	}
	text = text[from/8 : (to+7)/8]
	before, after := text[0]>>(8-from%8), text[len(text)-1]<<((to-1)%8+1)
	w.Count(bitwise.Count(text) - bits.OnesCount8(before) - bits.OnesCount8(after))
	return nil
}

func bitpos(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	bit, err := command.Int(args[2])
	switch {
	case err != nil:
		return err
	case bit != 0 && bit != 1:
		return resp.Error("ERR The bit argument must be 1 or 0.")
	case len(args) > 6:
		return command.ErrSyntax
	}
	e, endGiven := wholeString(), len(args) > 4
	if len(args) > 3 {
		e.Start, err = command.Int(args[3])
	}
	if err == nil && len(args) > 5 {
		err = e.parseUnit(args[5])
	}
	if err == nil && endGiven {
		e.End, err = command.Int(args[4])
	}
	if err != nil {
		return err
	}
	text, err := tx.String(args[1])
	if text == nil {
		w.Int(-bit) // an endless run of zeros
		return err
	}
	from, to := e.bits(text)
	if at := findBit(text, bit == 1, from, to); at < to || from < to && bit == 0 && !endGiven {
		w.Count(at)
	} else {
		w.Int(-1)
	}
	return nil
}

// findBit returns the first position in a range whose bit is as wanted, or to.
func findBit(text []byte, wanted bool, from, to int) int {
	if from == to {
		return to
	}
	var other byte // a byte without such a bit
	if !wanted {
		other = 0xff
	}
	i := from / 8
	found := (text[i] ^ other) & (0xff >> (from % 8))
	if found == 0 {
		i += 1 + runLength(text[i+1:(to+7)/8], other)
		if i*8 >= to {
			return to
		}
		found = text[i] ^ other
	}
	return min(i*8+bits.LeadingZeros8(found), to)
}

// runLength returns how many bytes at the start of b equal c.
func runLength(b []byte, c byte) int {
	const stride = 512 // bytes.Count uses vector instructions
	n := 0
	for len(b)-n >= stride && bytes.Count(b[n:n+stride], []byte{c}) == stride {
		n += stride
	}
	for n < len(b) && b[n] == c {
		n++
	}
	return n
}
