// Package set implements the commands on sets.
package set

import (
	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/keyspace"
)

// Commands returns the family.
func Commands() []command.Spec {
	const (
		read, write, fast = command.ReadOnly, command.Write, command.Fast
		grow              = command.Write | command.DenyOOM
		reads             = command.RO | command.Reads
		takes             = command.RW | command.Reads | command.Deletes
	)
	sources := []command.Keys{command.Range(1, -1, 1, reads)}
	stores := []command.Keys{command.At(1, command.OW|command.Updates), command.Range(2, -1, 1, reads)}
	specs := []command.Spec{{
		Name: "sadd", Arity: -3, Flags: grow | fast, Keys: command.Key(command.RW | command.Inserts), Handler: sadd,
		Syntax: "key member [member ...]", Summary: "Adds members, and counts the new ones.",
	}, {
		Name: "srem", Arity: -3, Flags: write | fast, Keys: command.Key(command.RW | command.Deletes), Handler: srem,
		Syntax: "key member [member ...]", Summary: "Removes members, and counts those that were there.",
	}, {
		Name: "smove", Arity: 4, Flags: write | fast, Handler: smove,
		Keys:   []command.Keys{command.At(1, takes), command.At(2, command.RW|command.Inserts)},
		Syntax: "source destination member", Summary: "Takes a member out of one set and puts it in another.",
	}, {
		Name: "scard", Arity: 2, Flags: read | fast, Keys: command.Key(command.RO), Handler: scard,
		Syntax: "key", Summary: "Counts the members.",
	}, {
		Name: "sismember", Arity: 3, Flags: read | fast, Keys: command.Key(command.RO), Handler: sismember,
		Syntax: "key member", Summary: "Tells whether a member is in the set.",
	}, {
		Name: "smismember", Arity: -3, Flags: read | fast, Keys: command.Key(reads), Handler: smismember,
		Syntax: "key member [member ...]", Summary: "Tells for each member whether it is in the set.",
	}, {
		Name: "smembers", Arity: 2, Flags: read, Keys: command.Key(reads), Handler: smembers,
		Syntax: "key", Summary: "Lists every member.",
	}, {
		Name: "sscan", Arity: -3, Flags: read, Keys: command.Key(reads), Handler: sscan,
		Syntax: "key cursor [MATCH pattern] [COUNT count]", Summary: "Lists the members a few at a time.",
	}, {
		Name: "spop", Arity: -2, Flags: write | fast, Keys: command.Key(takes), Handler: spop,
		Syntax: "key [count]", Summary: "Takes out members chosen at random.",
	}, {
		Name: "srandmember", Arity: -2, Flags: read, Keys: command.Key(reads), Handler: srandmember,
		Syntax: "key [count]", Summary: "Picks members at random; a negative count allows repeats.",
	}, {
		Name: "sinter", Arity: -2, Flags: read, Keys: sources, Handler: replyOf(keyspace.Intersection),
		Syntax: "key [key ...]", Summary: "Lists the members that are in all of the sets.",
	}, {
		Name: "sintercard", Arity: -3, Flags: read, Keys: []command.Keys{command.Counted(1, reads)}, Handler: sintercard,
		Syntax: "numkeys key [key ...] [LIMIT limit]", Summary: "Counts the members that are in all of the sets.",
	}, {
		Name: "sinterstore", Arity: -3, Flags: grow, Keys: stores, Handler: storeOf(keyspace.Intersection, "sinterstore"),
		Syntax: "destination key [key ...]", Summary: "Saves the result of SINTER as a set.",
	}, {
		Name: "sunion", Arity: -2, Flags: read, Keys: sources, Handler: replyOf(keyspace.Union),
		Syntax: "key [key ...]", Summary: "Lists the members that are in any of the sets.",
	}, {
		Name: "sunionstore", Arity: -3, Flags: grow, Keys: stores, Handler: storeOf(keyspace.Union, "sunionstore"),
		Syntax: "destination key [key ...]", Summary: "Saves the result of SUNION as a set.",
	}, {
		Name: "sdiff", Arity: -2, Flags: read, Keys: sources, Handler: replyOf(keyspace.Difference),
		Syntax: "key [key ...]", Summary: "Lists the members that are in the first set and in no other.",
	}, {
		Name: "sdiffstore", Arity: -3, Flags: grow, Keys: stores, Handler: storeOf(keyspace.Difference, "sdiffstore"),
		Syntax: "destination key [key ...]", Summary: "Saves the result of SDIFF as a set.",
	}}
	for i := range specs {
		specs[i].ACL = command.CatSet
	}
	return specs
}
