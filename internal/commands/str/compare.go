package str

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"

	"github.com/zeebo/xxh3"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

const digestDigits = 16

func digestOf(text []byte) (digits [digestDigits]byte) {
	var sum [digestDigits / 2]byte
	binary.BigEndian.PutUint64(sum[:], xxh3.Hash(text))
	hex.Encode(digits[:], sum[:])
	return digits
}

// compare reports whether text passes IFEQ, IFNE, IFDEQ or IFDNE.
func compare(test option, text, operand []byte) (bool, error) {
	if test.has(optIfEq | optIfNe) {
		return bytes.Equal(text, operand) == test.has(optIfEq), nil
	}
	if len(operand) != digestDigits {
		return false, resp.Error("ERR must be exactly 16 hexadecimal characters")
	}
	digits := digestOf(text)
	return bytes.EqualFold(digits[:], operand) == test.has(optIfDigestEq), nil
}

func digest(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	text, err := tx.String(args[1])
	if text == nil {
		w.Null()
		return err
	}
	digits := digestOf(text)
	w.Bulk(digits[:])
	return nil
}

func delexAccess(args [][]byte) command.Access {
	if len(args) > 2 {
		return command.RW | command.Deletes
	}
	return command.RM | command.Deletes
}

func delex(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	if len(args) == 2 {
		w.Flag(remove(tx, args[1]))
		return nil
	}
	if len(args) != 4 {
		return command.ErrArity("delex")
	}
	text, err := tx.ReadString(args[1])
	test := optionNamed(args[2])
	switch {
	case err != nil:
		return resp.Error("ERR Key should be of string type if conditions are specified")
	case text == nil:
		w.Int(0)
		return nil
	case !test.has(optComparison):
		return resp.Error("ERR Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE")
	}
	passed, err := compare(test, text, args[3])
	w.Flag(passed && remove(tx, args[1]))
	return err
}
