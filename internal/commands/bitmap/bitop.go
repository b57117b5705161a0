package bitmap

import (
	"bytes"
	"encoding/binary"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

// A gate is a function of two bits, as the exclusive or of some terms. That
// lets one loop without branches serve every operator.
type gate byte

const (
	termA gate = 1 << iota
	termB
	termBoth

	and   = termBoth
	or    = termA | termB | termBoth
	xor   = termA | termB
	onlyA = termA | termBoth
	onlyB = termB | termBoth
)

func (g gate) mask(term gate) uint64 {
	if g&term == 0 {
		return 0
	}
	return ^uint64(0)
}

// apply combines b into a, which is at least as long.
func (g gate) apply(a, b []byte) {
	if g&termA == 0 {
		clear(a[len(b):])
	}
	ofA, ofB, ofBoth := g.mask(termA), g.mask(termB), g.mask(termBoth)
	combine := func(x, y uint64) uint64 { return x&(ofA^y&ofBoth) ^ y&ofB }
	a = a[:len(b)]
	i := 0
	for ; i <= len(b)-8; i += 8 {
		x := a[i : i+8 : i+8]
		binary.LittleEndian.PutUint64(x, combine(binary.LittleEndian.Uint64(x), binary.LittleEndian.Uint64(b[i:i+8:i+8])))
	}
	for ; i < len(b); i++ {
		a[i] = byte(combine(uint64(a[i]), uint64(b[i])))
	}
}

// fold combines all of the sources into a result of the given length.
func (g gate) fold(sources [][]byte, length int) []byte {
	result := make([]byte, length)
	copy(result, sources[0])
	for _, source := range sources[1:] {
		g.apply(result, source)
	}
	return result
}

// withRest combines the union of all but the first source with the first.
func (g gate) withRest(sources [][]byte, length int) []byte {
	result := or.fold(sources[1:], length)
	g.apply(result, sources[0])
	return result
}

func not(sources [][]byte, length int) []byte {
	result := bytes.Repeat([]byte{0xff}, length)
	xor.apply(result, sources[0])
	return result
}

func exactlyOne(sources [][]byte, length int) []byte {
	odd, several, carry := make([]byte, length), make([]byte, length), make([]byte, length)
	for _, source := range sources {
		carry = append(carry[:0], source...)
		and.apply(carry, odd[:len(carry)])
		or.apply(several, carry)
		xor.apply(odd, source)
	}
	onlyA.apply(odd, several)
	return odd
}

// An operator returns a new string as long as the longest source.
type operator func(sources [][]byte, length int) []byte

func parseOperator(name []byte, sources int) (op operator, err error) {
	switch {
	case command.Is(name, "and"):
		return and.fold, nil
	case command.Is(name, "or"):
		return or.fold, nil
	case command.Is(name, "xor"):
		return xor.fold, nil
	case command.Is(name, "one"):
		return exactlyOne, nil
	case command.Is(name, "not"):
		if sources != 1 {
			err = resp.Error("ERR BITOP NOT must be called with a single source key.")
		}
		return not, err
	case command.Is(name, "diff"):
		op = onlyB.withRest
	case command.Is(name, "diff1"):
		op = onlyA.withRest
	case command.Is(name, "andor"):
		op = and.withRest
	default:
		return nil, command.ErrSyntax
	}
	if sources < 2 {
		err = resp.Errorf("ERR BITOP %s must be called with at least two source keys.", bytes.ToUpper(name))
	}
	return op, err
}

func bitop(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	destination, keys := args[2], args[3:]
	op, err := parseOperator(args[1], len(keys))
	if err != nil {
		return err
	}
	sources, length := make([][]byte, len(keys)), 0
	for i, key := range keys {
		if sources[i], err = tx.HoldString(key); err != nil {
			return err
		}
		length = max(length, len(sources[i]))
	}
	if length > 0 {
		tx.SetString(destination, op(sources, length), 0)
		tx.Notify(config.EventString, "set", destination)
	} else if tx.Delete(destination) {
		tx.Notify(config.EventGeneric, "del", destination)
	}
	w.Count(length)
	return nil
}
