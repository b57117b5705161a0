// Package list implements the list commands.
package list

import (
	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/ds/list"
)

// Commands returns the family.
func Commands() []command.Spec {
	const (
		read     = command.ReadOnly
		write    = command.Write
		grow     = command.Write | command.DenyOOM
		shift    = grow | command.Moves
		fast     = command.Fast
		blocking = command.Blocking

		reads   = command.RO | command.Reads
		inserts = command.RW | command.Inserts
		deletes = command.RW | command.Deletes
		pops    = deletes | command.Reads
	)
	moves := []command.Keys{command.At(1, pops), command.At(2, inserts)}
	specs := []command.Spec{
		{Name: "lpush", Arity: -3, Flags: grow | fast, Keys: command.Key(inserts), Handler: push(list.Head, true),
			Syntax: "key element [element ...]", Summary: "Add elements at the head of a list."},
		{Name: "rpush", Arity: -3, Flags: grow | fast, Keys: command.Key(inserts), Handler: push(list.Tail, true),
			Syntax: "key element [element ...]", Summary: "Add elements at the tail of a list."},
		{Name: "lpushx", Arity: -3, Flags: grow | fast, Keys: command.Key(inserts), Handler: push(list.Head, false),
			Syntax: "key element [element ...]", Summary: "Add elements at the head of a list that exists."},
		{Name: "rpushx", Arity: -3, Flags: grow | fast, Keys: command.Key(inserts), Handler: push(list.Tail, false),
			Syntax: "key element [element ...]", Summary: "Add elements at the tail of a list that exists."},

		{Name: "lpop", Arity: -2, Flags: write | fast, Keys: command.Key(pops), Handler: pop(list.Head),
			Syntax: "key [count]", Summary: "Take elements from the head of a list."},
		{Name: "rpop", Arity: -2, Flags: write | fast, Keys: command.Key(pops), Handler: pop(list.Tail),
			Syntax: "key [count]", Summary: "Take elements from the tail of a list."},
		{Name: "blpop", Arity: -3, Flags: write | blocking, Keys: []command.Keys{command.Range(1, -2, 1, pops)}, Handler: blockingPop(list.Head),
			Syntax: "key [key ...] timeout", Summary: "Take the head of the first list that has one, or wait for one."},
		{Name: "brpop", Arity: -3, Flags: write | blocking, Keys: []command.Keys{command.Range(1, -2, 1, pops)}, Handler: blockingPop(list.Tail),
			Syntax: "key [key ...] timeout", Summary: "Take the tail of the first list that has one, or wait for one."},
		{Name: "lmpop", Arity: -4, Flags: write, Keys: []command.Keys{command.Counted(1, pops)}, Handler: lmpop,
			Syntax: "numkeys key [key ...] LEFT|RIGHT [COUNT count]", Summary: "Take elements from the first list that has any."},
		{Name: "blmpop", Arity: -5, Flags: write | blocking, Keys: []command.Keys{command.Counted(2, pops)}, Handler: blmpop,
			Syntax:  "timeout numkeys key [key ...] LEFT|RIGHT [COUNT count]",
			Summary: "Take elements from the first list that has any, or wait for some."},

		{Name: "lmove", Arity: 5, Flags: shift, Keys: moves, Handler: lmove,
			Syntax: "source destination LEFT|RIGHT LEFT|RIGHT", Summary: "Move an element from one list to another."},
		{Name: "blmove", Arity: 6, Flags: shift | blocking, Keys: moves, Handler: lmove,
			Syntax:  "source destination LEFT|RIGHT LEFT|RIGHT timeout",
			Summary: "Move an element from one list to another, or wait for one."},
		{Name: "rpoplpush", Arity: 3, Flags: shift, Keys: moves, Handler: rpoplpush,
			Syntax: "source destination", Summary: "Move the tail of one list to the head of another."},
		{Name: "brpoplpush", Arity: 4, Flags: shift | blocking, Keys: moves, Handler: rpoplpush,
			Syntax: "source destination timeout", Summary: "Move the tail of one list to the head of another, or wait for one."},

		{Name: "llen", Arity: 2, Flags: read | fast, Keys: command.Key(command.RO), Handler: llen,
			Syntax: "key", Summary: "Return the length of a list."},
		{Name: "lindex", Arity: 3, Flags: read, Keys: command.Key(reads), Handler: lindex,
			Syntax: "key index", Summary: "Return the element at an index."},
		{Name: "lrange", Arity: 4, Flags: read, Keys: command.Key(reads), Handler: lrange,
			Syntax: "key start stop", Summary: "Return a range of elements."},
		{Name: "lpos", Arity: -3, Flags: read, Keys: command.Key(reads), Handler: lpos,
			Syntax: "key element [RANK rank] [COUNT count] [MAXLEN length]", Summary: "Return the indexes of equal elements."},

		{Name: "lset", Arity: 4, Flags: grow, Keys: command.Key(command.RW | command.Updates), Handler: lset,
			Syntax: "key index element", Summary: "Replace the element at an index."},
		{Name: "linsert", Arity: 5, Flags: grow, Keys: command.Key(inserts), Handler: linsert,
			Syntax: "key BEFORE|AFTER pivot element", Summary: "Add an element beside another."},
		{Name: "lrem", Arity: 4, Flags: write, Keys: command.Key(deletes), Handler: lrem,
			Syntax: "key count element", Summary: "Remove equal elements."},
		{Name: "ltrim", Arity: 4, Flags: write, Keys: command.Key(deletes), Handler: ltrim,
			Syntax: "key start stop", Summary: "Keep only a range of elements."},
	}
	for i := range specs {
		specs[i].ACL = command.CatList
	}
	return specs
}
