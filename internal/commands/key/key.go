// Package key implements the commands that work on keys of any kind.
package key

import "github.com/millrace-mq/millrace/internal/command"

// Commands returns the family.
func Commands() []command.Spec {
	const (
		read  = command.ReadOnly
		write = command.Write
		fast  = command.Fast
		when  = " [NX|XX|GT|LT]"

		reads      = command.RO | command.Reads
		updates    = command.RW | command.Updates
		moves      = command.RW | command.Reads | command.Deletes
		overwrites = command.OW | command.Updates
	)
	all := func(access command.Access) []command.Keys { return []command.Keys{command.Range(1, -1, 1, access)} }
	pair := func(from, to command.Access) []command.Keys {
		return []command.Keys{command.At(1, from), command.At(2, to)}
	}
	specs := []command.Spec{
		{Name: "del", Arity: -2, Flags: write, Keys: all(command.RM | command.Deletes), Handler: del,
			Syntax: "key [key ...]", Summary: "Delete keys."},
		{Name: "unlink", Arity: -2, Flags: write | fast, Keys: all(command.RM | command.Deletes), Handler: del,
			Syntax: "key [key ...]", Summary: "The same as DEL: memory is always freed in the background."},
		{Name: "exists", Arity: -2, Flags: read | fast, Keys: all(command.RO), Handler: exists,
			Syntax: "key [key ...]", Summary: "Count the given keys that exist."},
		{Name: "touch", Arity: -2, Flags: read | fast, Keys: all(command.RO), Handler: touch,
			Syntax: "key [key ...]", Summary: "Mark keys as used, and count those that exist."},
		{Name: "type", Arity: 2, Flags: read | fast, Keys: command.Key(command.RO), Handler: typeOf,
			Syntax: "key", Summary: "Return the type of a key."},

		{Name: "expire", Arity: -3, Flags: write | fast, Keys: command.Key(updates), Handler: expire("expire", secondsFromNow),
			Syntax: "key seconds" + when, Summary: "Make a key expire after some seconds."},
		{Name: "pexpire", Arity: -3, Flags: write | fast, Keys: command.Key(updates), Handler: expire("pexpire", msFromNow),
			Syntax: "key ms" + when, Summary: "Make a key expire after some milliseconds."},
		{Name: "expireat", Arity: -3, Flags: write | fast, Keys: command.Key(updates), Handler: expire("expireat", unixSeconds),
			Syntax: "key unix-seconds" + when, Summary: "Make a key expire at a Unix time in seconds."},
		{Name: "pexpireat", Arity: -3, Flags: write | fast, Keys: command.Key(updates), Handler: expire("pexpireat", unixMs),
			Syntax: "key unix-ms" + when, Summary: "Make a key expire at a Unix time in milliseconds."},
		{Name: "persist", Arity: 2, Flags: write | fast, Keys: command.Key(updates), Handler: persist,
			Syntax: "key", Summary: "Remove a key's expiry."},
		{Name: "ttl", Arity: 2, Flags: read | fast, Keys: command.Key(reads), Handler: expiry(secondsFromNow),
			Syntax: "key", Summary: "Return the seconds until a key expires."},
		{Name: "pttl", Arity: 2, Flags: read | fast, Keys: command.Key(reads), Handler: expiry(msFromNow),
			Syntax: "key", Summary: "Return the milliseconds until a key expires."},
		{Name: "expiretime", Arity: 2, Flags: read | fast, Keys: command.Key(reads), Handler: expiry(unixSeconds),
			Syntax: "key", Summary: "Return the Unix time in seconds at which a key expires."},
		{Name: "pexpiretime", Arity: 2, Flags: read | fast, Keys: command.Key(reads), Handler: expiry(unixMs),
			Syntax: "key", Summary: "Return the Unix time in milliseconds at which a key expires."},

		{Name: "rename", Arity: 3, Flags: write, Keys: pair(moves, overwrites), Handler: rename,
			Syntax: "key newkey", Summary: "Rename a key, over any that has the new name."},
		{Name: "renamenx", Arity: 3, Flags: write | fast, Keys: pair(moves, command.OW|command.Inserts), Handler: renamenx,
			Syntax: "key newkey", Summary: "Rename a key if the new name is free."},
		{Name: "copy", Arity: -3, Flags: write | command.DenyOOM, Keys: pair(reads, overwrites), Handler: copyKey,
			Syntax: "source destination [DB index] [REPLACE]", Summary: "Copy a key with its expiry."},
		{Name: "move", Arity: 3, Flags: write | fast, Keys: command.Key(updates | command.Reads), Handler: move,
			Syntax: "key index", Summary: "Move a key to another database."},

		{Name: "keys", Arity: 2, Flags: read, ACL: command.CatDangerous, Handler: keys,
			Syntax: "pattern", Summary: "Return every key that matches a pattern."},
		{Name: "scan", Arity: -2, Flags: read, Handler: scan,
			Syntax: "cursor [MATCH pattern] [COUNT count] [TYPE type]", Summary: "Walk the keys a few at a time."},
		{Name: "randomkey", Arity: 1, Flags: read, Handler: randomkey,
			Summary: "Return a random key."},
		{Name: "dbsize", Arity: 1, Flags: read | fast, Handler: dbsize,
			Summary: "Count the keys in the selected database."},
		{Name: "swapdb", Arity: 3, Flags: write | fast, ACL: command.CatDangerous, Handler: swapdb,
			Syntax: "index1 index2", Summary: "Exchange the contents of two databases."},
		{Name: "flushdb", Arity: -1, Flags: write, ACL: command.CatDangerous, Handler: flushdb,
			Syntax: "[ASYNC|SYNC]", Summary: "Delete every key in the selected database."},
		{Name: "flushall", Arity: -1, Flags: write, ACL: command.CatDangerous, Handler: flushall,
			Syntax: "[ASYNC|SYNC]", Summary: "Delete every key in every database."},
	}
	for i := range specs {
		specs[i].ACL |= command.CatKeyspace
	}
	return append(specs, objectCommand())
}
