// Package str implements the string and counter commands.
package str

import "github.com/millrace-mq/millrace/internal/command"

// Commands returns the family.
func Commands() []command.Spec {
	const (
		read   = command.ReadOnly
		write  = command.Write
		grow   = command.Write | command.DenyOOM
		fast   = command.Fast
		expiry = "EX seconds|PX ms|EXAT unix-seconds|PXAT unix-ms"
		tests  = "IFEQ value|IFNE value|IFDEQ digest|IFDNE digest"

		reads      = command.RO | command.Reads
		changes    = command.RW | command.Reads | command.Updates
		overwrites = command.OW | command.Updates
	)
	refined := func(access command.Access, refine func(args [][]byte) command.Access) []command.Keys {
		keys := command.Key(access)
		keys[0].Refine = refine
		return keys
	}
	specs := []command.Spec{
		{Name: "get", Arity: 2, Flags: read | fast, Keys: command.Key(reads), Handler: get,
			Syntax: "key", Summary: "Return a string."},
		{Name: "mget", Arity: -2, Flags: read | fast, Keys: []command.Keys{command.Range(1, -1, 1, reads)}, Handler: mget,
			Syntax: "key [key ...]", Summary: "Return several strings."},
		{Name: "getex", Arity: -2, Flags: write | fast, Keys: command.Key(changes), Handler: getex,
			Syntax: "key [" + expiry + "|PERSIST]", Summary: "Return a string and change its expiry."},
		{Name: "getdel", Arity: 2, Flags: write | fast, Keys: command.Key(command.RW | command.Reads | command.Deletes), Handler: getdel,
			Syntax: "key", Summary: "Return a string and delete it."},
		{Name: "set", Arity: -3, Flags: grow, Keys: refined(changes, setAccess), Handler: set,
			Syntax:  "key value [NX|XX|" + tests + "] [GET] [" + expiry + "|KEEPTTL]",
			Summary: "Store a string in place of whatever the key holds."},
		{Name: "setnx", Arity: 3, Flags: grow | fast, Keys: command.Key(command.OW | command.Inserts), Handler: msetnx,
			Syntax: "key value", Summary: "Store a string if the key does not exist."},
		{Name: "setex", Arity: 4, Flags: grow, Keys: command.Key(overwrites), Handler: setWithExpiry("setex", optEX),
			Syntax: "key seconds value", Summary: "Store a string that expires after some seconds."},
		{Name: "psetex", Arity: 4, Flags: grow, Keys: command.Key(overwrites), Handler: setWithExpiry("psetex", optPX),
			Syntax: "key ms value", Summary: "Store a string that expires after some milliseconds."},
		{Name: "getset", Arity: 3, Flags: grow | fast, Keys: command.Key(changes), Handler: getset,
			Syntax: "key value", Summary: "Store a string and return the one before."},
		{Name: "mset", Arity: -3, Flags: grow, Keys: []command.Keys{command.Range(1, -1, 2, overwrites)}, Handler: mset,
			Syntax: "key value [key value ...]", Summary: "Store several strings."},
		{Name: "msetnx", Arity: -3, Flags: grow, Keys: []command.Keys{command.Range(1, -1, 2, command.OW|command.Inserts)}, Handler: msetnx,
			Syntax: "key value [key value ...]", Summary: "Store several strings if none of the keys exists."},
		{Name: "msetex", Arity: -4, Flags: grow, Keys: []command.Keys{command.Found(msetexKeys, overwrites)}, Handler: msetex,
			Syntax:  "numkeys key value [key value ...] [NX|XX] [" + expiry + "|KEEPTTL]",
			Summary: "Store several strings with one expiry, all or none."},
		{Name: "delex", Arity: -2, Flags: write | fast, Keys: refined(command.RW|command.Deletes, delexAccess), Handler: delex,
			Syntax: "key [" + tests + "]", Summary: "Delete a key if its value passes a test."},
		{Name: "digest", Arity: 2, Flags: read | fast, Keys: command.Key(reads), Handler: digest,
			Syntax: "key", Summary: "Return the XXH3 hash of a string."},

		{Name: "strlen", Arity: 2, Flags: read | fast, Keys: command.Key(command.RO), Handler: strlen,
			Syntax: "key", Summary: "Return the length of a string."},
		{Name: "append", Arity: 3, Flags: grow | fast, Keys: command.Key(command.RW | command.Inserts), Handler: appendTo,
			Syntax: "key value", Summary: "Add to the end of a string."},
		{Name: "getrange", Arity: 4, Flags: read, Keys: command.Key(reads), Handler: getrange,
			Syntax: "key start end", Summary: "Return part of a string."},
		{Name: "substr", Arity: 4, Flags: read, Keys: command.Key(reads), Handler: getrange,
			Syntax: "key start end", Summary: "The old name of GETRANGE."},
		{Name: "setrange", Arity: 4, Flags: grow, Keys: command.Key(command.RW | command.Updates), Handler: setrange,
			Syntax: "key offset value", Summary: "Overwrite part of a string, padding it with zeros as needed."},
		{Name: "lcs", Arity: -3, Flags: read, Keys: []command.Keys{command.Range(1, 2, 1, reads)}, Handler: lcs,
			Syntax:  "key1 key2 [LEN] [IDX] [MINMATCHLEN length] [WITHMATCHLEN]",
			Summary: "Find the longest common subsequence of two strings."},

		{Name: "incr", Arity: 2, Flags: grow | fast, Keys: command.Key(changes), Handler: incr,
			Syntax: "key", Summary: "Add one to a counter."},
		{Name: "decr", Arity: 2, Flags: grow | fast, Keys: command.Key(changes), Handler: decr,
			Syntax: "key", Summary: "Subtract one from a counter."},
		{Name: "incrby", Arity: 3, Flags: grow | fast, Keys: command.Key(changes), Handler: incrby,
			Syntax: "key increment", Summary: "Add an integer to a counter."},
		{Name: "decrby", Arity: 3, Flags: grow | fast, Keys: command.Key(changes), Handler: decrby,
			Syntax: "key decrement", Summary: "Subtract an integer from a counter."},
		{Name: "incrbyfloat", Arity: 3, Flags: grow | fast, Keys: command.Key(changes), Handler: incrbyfloat,
			Syntax: "key increment", Summary: "Add a floating-point number to a counter."},
		{Name: "increx", Arity: -2, Flags: grow | fast, Keys: command.Key(changes), Handler: increx,
			Syntax:  "key [BYINT integer|BYFLOAT float] [SATURATE] [LBOUND lowest] [UBOUND highest] [" + expiry + "|PERSIST] [ENX]",
			Summary: "Add to a counter within bounds, and change its expiry."},
	}
	for i := range specs {
		specs[i].ACL = command.CatString
	}
	return specs
}
