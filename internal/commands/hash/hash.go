// Package hash implements the commands on hashes.
package hash

import "github.com/millrace-mq/millrace/internal/command"

// Commands returns the family.
func Commands() []command.Spec {
	const (
		slowRead = command.ReadOnly
		read     = command.ReadOnly | command.Fast
		write    = command.Write | command.Fast
		grow     = write | command.DenyOOM

		fields     = " FIELDS numfields field [field ...]"
		conditions = " [NX | XX | GT | LT]"
		expiry     = "EX seconds | PX milliseconds | EXAT unix-time-seconds | PXAT unix-time-milliseconds"
	)
	var (
		counts  = command.Key(command.RO)
		reads   = command.Key(command.RO | command.Reads)
		updates = command.Key(command.RW | command.Updates)
		edits   = command.Key(command.RW | command.Reads | command.Updates)
	)
	specs := []command.Spec{{
		Name: "hset", Arity: -4, Flags: grow, Keys: updates, Handler: hset,
		Syntax: "key field value [field value ...]", Summary: "Stores fields, and counts the new ones.",
	}, {
		Name: "hmset", Arity: -4, Flags: grow, Keys: updates, Handler: hmset,
		Syntax: "key field value [field value ...]", Summary: "Stores fields like HSET, and replies OK.",
	}, {
		Name: "hsetnx", Arity: 4, Flags: grow, Keys: command.Key(command.RW | command.Inserts), Handler: hsetnx,
		Syntax: "key field value", Summary: "Stores a field unless it exists.",
	}, {
		Name: "hsetex", Arity: -6, Flags: grow, Keys: updates, Handler: hsetex,
		Syntax:  "key [FNX | FXX] [" + expiry + " | KEEPTTL] FIELDS numfields field value [field value ...]",
		Summary: "Stores all of the fields or none, with an expiry.",
	}, {
		Name: "hincrby", Arity: 4, Flags: grow, Keys: edits, Handler: hincrby,
		Syntax: "key field increment", Summary: "Adds an integer to a field, which starts at 0.",
	}, {
		Name: "hincrbyfloat", Arity: 4, Flags: grow, Keys: edits, Handler: hincrbyfloat,
		Syntax: "key field increment", Summary: "Adds a decimal number to a field, which starts at 0.",
	}, {
		Name: "hdel", Arity: -3, Flags: write, Keys: command.Key(command.RW | command.Deletes), Handler: hdel,
		Syntax: "key field [field ...]", Summary: "Removes fields, and counts those that were there.",
	}, {
		Name: "hget", Arity: 3, Flags: read, Keys: reads, Handler: hget,
		Syntax: "key field", Summary: "Reads one field.",
	}, {
		Name: "hmget", Arity: -3, Flags: read, Keys: reads, Handler: hmget,
		Syntax: "key field [field ...]", Summary: "Reads several fields.",
	}, {
		Name: "hgetdel", Arity: -5, Flags: write, Keys: command.Key(command.RW | command.Reads | command.Deletes),
		Handler: hgetdel, Syntax: "key" + fields, Summary: "Reads fields and removes them.",
	}, {
		Name: "hgetex", Arity: -5, Flags: write, Keys: edits, Handler: hgetex,
		Syntax: "key [" + expiry + " | PERSIST]" + fields, Summary: "Reads fields and changes their expiry.",
	}, {
		Name: "hexists", Arity: 3, Flags: read, Keys: counts, Handler: hexists,
		Syntax: "key field", Summary: "Tells whether a field exists.",
	}, {
		Name: "hstrlen", Arity: 3, Flags: read, Keys: counts, Handler: hstrlen,
		Syntax: "key field", Summary: "Counts the bytes in a field's value.",
	}, {
		Name: "hlen", Arity: 2, Flags: read, Keys: counts, Handler: hlen,
		Syntax: "key", Summary: "Counts the fields.",
	}, {
		Name: "hgetall", Arity: 2, Flags: slowRead, Keys: reads, Handler: hgetall,
		Syntax: "key", Summary: "Lists every field with its value.",
	}, {
		Name: "hkeys", Arity: 2, Flags: slowRead, Keys: reads, Handler: hkeys,
		Syntax: "key", Summary: "Lists the name of every field.",
	}, {
		Name: "hvals", Arity: 2, Flags: slowRead, Keys: reads, Handler: hvals,
		Syntax: "key", Summary: "Lists the value of every field.",
	}, {
		Name: "hscan", Arity: -3, Flags: slowRead, Keys: reads, Handler: hscan,
		Syntax: "key cursor [MATCH pattern] [COUNT count] [NOVALUES]", Summary: "Lists the fields a few at a time.",
	}, {
		Name: "hrandfield", Arity: -2, Flags: slowRead, Keys: reads, Handler: hrandfield,
		Syntax: "key [count [WITHVALUES]]", Summary: "Picks fields at random; a negative count allows repeats.",
	}, {
		Name: "hexpire", Arity: -6, Flags: write, Keys: updates, Handler: secondsFromNow.expire,
		Syntax: "key seconds" + conditions + fields, Summary: "Makes fields expire in so many seconds.",
	}, {
		Name: "hpexpire", Arity: -6, Flags: write, Keys: updates, Handler: millisFromNow.expire,
		Syntax: "key milliseconds" + conditions + fields, Summary: "Makes fields expire in so many milliseconds.",
	}, {
		Name: "hexpireat", Arity: -6, Flags: write, Keys: updates, Handler: unixSeconds.expire,
		Syntax: "key unix-time-seconds" + conditions + fields, Summary: "Makes fields expire at a Unix time in seconds.",
	}, {
		Name: "hpexpireat", Arity: -6, Flags: write, Keys: updates, Handler: unixMillis.expire,
		Syntax:  "key unix-time-milliseconds" + conditions + fields,
		Summary: "Makes fields expire at a Unix time in milliseconds.",
	}, {
		Name: "hpersist", Arity: -5, Flags: write, Keys: updates, Handler: hpersist,
		Syntax: "key" + fields, Summary: "Keeps fields from expiring.",
	}, {
		Name: "httl", Arity: -5, Flags: read, Keys: reads, Handler: secondsFromNow.report,
		Syntax: "key" + fields, Summary: "Tells how many seconds each field has left.",
	}, {
		Name: "hpttl", Arity: -5, Flags: read, Keys: reads, Handler: millisFromNow.report,
		Syntax: "key" + fields, Summary: "Tells how many milliseconds each field has left.",
	}, {
		Name: "hexpiretime", Arity: -5, Flags: read, Keys: reads, Handler: unixSeconds.report,
		Syntax: "key" + fields, Summary: "Tells when each field expires, in Unix seconds.",
	}, {
		Name: "hpexpiretime", Arity: -5, Flags: read, Keys: reads, Handler: unixMillis.report,
		Syntax: "key" + fields, Summary: "Tells when each field expires, in Unix milliseconds.",
	}}
	for i := range specs {
		specs[i].ACL = command.CatHash
	}
	return specs
}
