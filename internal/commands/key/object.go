package key

import (
	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

// A describer answers one OBJECT subcommand, for a key that exists.
type describer func(tx *keyspace.Tx, key []byte, f keyspace.Footprint, w *resp.Writer) error

func objectCommand() command.Spec {
	subcommand := func(name string, describe describer, summary string) command.Spec {
		return command.Spec{
			Name: name, Arity: 3, Flags: command.ReadOnly, Keys: []command.Keys{command.At(2, command.RO)},
			ACL: command.CatKeyspace, Syntax: "key", Summary: summary, Handler: describe.handle,
		}
	}
	return command.Spec{Name: "object", Arity: -2, Summary: "Describe how a key is stored and used.", Subcommands: []command.Spec{
		subcommand("encoding", encoding, "Return the encoding that Redis would most likely use for a key."),
		subcommand("freq", freq, "Return the logarithmic count of a key's recent uses, under an LFU policy."),
		subcommand("idletime", idletime, "Return the seconds since a key was last used."),
		subcommand("refcount", refcount, "Return 1: every key has a value of its own."),
	}}
}

func (describe describer) handle(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	if tx.Peek(args[2]).Kind == keyspace.KindNone {
		w.Null()
		return nil
	}
	f, _ := tx.Footprint(args[2])
	return describe(tx, args[2], f, w)
}

func encoding(tx *keyspace.Tx, key []byte, f keyspace.Footprint, w *resp.Writer) error {
	const packedBytes = 8 << 10
	switch kind := tx.Peek(key).Kind; {
	case kind == keyspace.KindString:
		w.BulkString(stringEncoding(tx, key))
	case kind == keyspace.KindStream:
		w.BulkString("stream")
	case f.Bytes <= packedBytes:
		w.BulkString("listpack")
	case kind == keyspace.KindList:
		w.BulkString("quicklist")
	case kind == keyspace.KindZSet:
		w.BulkString("skiplist")
	default:
		w.BulkString("hashtable")
	}
	return nil
}

func stringEncoding(tx *keyspace.Tx, key []byte) string {
	const embeddedBytes = 44
	defer func(mode keyspace.Mode) { tx.Mode = mode }(tx.Mode)
	tx.Mode.NoTouch = true
	text, _ := tx.String(key)
	if _, ok := resp.ParseInt(text); ok {
		return "int"
	}
	if len(text) <= embeddedBytes {
		return "embstr"
	}
	return "raw"
}

const switchingPolicies = " Please note that when switching between policies at runtime LRU and LFU data will take some time to adjust."

func freq(tx *keyspace.Tx, _ []byte, f keyspace.Footprint, w *resp.Writer) error {
	if !tx.Config.MaxMemoryPolicy.By("lfu") {
		return resp.Error("ERR An LFU maxmemory policy is not selected, access frequency not tracked." + switchingPolicies)
	}
	w.Count(f.Frequency)
	return nil
}

func idletime(tx *keyspace.Tx, _ []byte, f keyspace.Footprint, w *resp.Writer) error {
	if tx.Config.MaxMemoryPolicy.By("lfu") {
		return resp.Error("ERR An LFU maxmemory policy is selected, idle time not tracked." + switchingPolicies)
	}
	w.Int(f.IdleSeconds)
	return nil
}

func refcount(_ *keyspace.Tx, _ []byte, _ keyspace.Footprint, w *resp.Writer) error {
	w.Int(1)
	return nil
}
