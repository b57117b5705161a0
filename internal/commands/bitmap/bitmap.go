// Package bitmap implements the commands that treat a string as bits. Bit 0 is
// the highest of the first byte, and bits past the end read as zero.
package bitmap

import "github.com/millrace-mq/millrace/internal/command"

// Commands returns the family.
func Commands() []command.Spec {
	const (
		read = command.ReadOnly
		grow = command.Write | command.DenyOOM

		reads   = command.RO | command.Reads
		changes = command.RW | command.Reads | command.Updates
	)
	specs := []command.Spec{
		{Name: "getbit", Arity: 3, Flags: read | command.Fast, Keys: command.Key(reads), Handler: getbit,
			Syntax: "key offset", Summary: "Return one bit."},
		{Name: "setbit", Arity: 4, Flags: grow, Keys: command.Key(changes), Handler: setbit,
			Syntax: "key offset 0|1", Summary: "Set one bit and return what it was."},
		{Name: "bitcount", Arity: -2, Flags: read, Keys: command.Key(reads), Handler: bitcount,
			Syntax: "key [start end [BYTE|BIT]]", Summary: "Count the bits that are set."},
		{Name: "bitpos", Arity: -3, Flags: read, Keys: command.Key(reads), Handler: bitpos,
			Syntax: "key 0|1 [start [end [BYTE|BIT]]]", Summary: "Find the first bit that is set or clear."},
		{Name: "bitop", Arity: -4, Flags: grow, Handler: bitop,
			Keys:    []command.Keys{command.At(2, command.OW|command.Updates), command.Range(3, -1, 1, reads)},
			Syntax:  "AND|OR|XOR|NOT|DIFF|DIFF1|ANDOR|ONE destination key [key ...]",
			Summary: "Combine strings bit by bit and store the result."},
		{Name: "bitfield", Arity: -2, Flags: grow, Handler: bitfield(true),
			Keys:    []command.Keys{{First: 1, Last: 1, Step: 1, Access: changes, Refine: bitfieldAccess}},
			Syntax:  "key [GET type offset|SET type offset value|INCRBY type offset increment|OVERFLOW WRAP|SAT|FAIL ...]",
			Summary: "Read, set and add to integers of any width inside a string."},
		{Name: "bitfield_ro", Arity: -2, Flags: read | command.Fast, Keys: command.Key(reads), Handler: bitfield(false),
			Syntax: "key [GET type offset ...]", Summary: "Read integers of any width inside a string."},
	}
	for i := range specs {
		specs[i].ACL = command.CatBitmap
	}
	return specs
}
