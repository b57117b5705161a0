// Package zset implements the sorted-set commands.
package zset

import "github.com/millrace-mq/millrace/internal/command"

// Commands returns the sorted-set family.
func Commands() []command.Spec {
	const (
		read, write, fast = command.ReadOnly, command.Write, command.Fast
		grow, block       = command.Write | command.DenyOOM, command.Write | command.Blocking

		reads    = command.RO | command.Reads
		pops     = command.RW | command.Reads | command.Deletes
		replaces = command.OW | command.Updates

		limit   = " [LIMIT offset count]"
		inputs  = "numkeys key [key ...]"
		weights = " [WEIGHTS weight [weight ...]] [AGGREGATE SUM|MIN|MAX|COUNT]"
	)
	var (
		reader   = command.Key(reads)
		deleter  = command.Key(command.RW | command.Deletes)
		combiner = []command.Keys{command.Counted(1, reads)}
		storer   = []command.Keys{command.At(1, replaces), command.Counted(2, reads)}
		waiter   = []command.Keys{command.Range(1, -2, 1, pops)}
	)
	specs := []command.Spec{{
		Name: "zadd", Arity: -4, Flags: grow | fast, Keys: command.Key(command.RW | command.Updates), Handler: zadd,
		Syntax: "key [NX|XX] [GT|LT] [CH] [INCR] score member [score member ...]", Summary: "Add members, or change their scores.",
	}, {
		Name: "zincrby", Arity: 4, Flags: grow | fast, Keys: command.Key(command.RW | command.Reads | command.Updates), Handler: zincrby,
		Syntax: "key increment member", Summary: "Add to a member's score.",
	}, {
		Name: "zrem", Arity: -3, Flags: write | fast, Keys: deleter, Handler: zrem,
		Syntax: "key member [member ...]", Summary: "Remove members.",
	}, {
		Name: "zcard", Arity: 2, Flags: read | fast, Keys: command.Key(command.RO), Handler: zcard,
		Syntax: "key", Summary: "Count the members.",
	}, {
		Name: "zscore", Arity: 3, Flags: read | fast, Keys: reader, Handler: zscore,
		Syntax: "key member", Summary: "Get a member's score.",
	}, {
		Name: "zmscore", Arity: -3, Flags: read | fast, Keys: reader, Handler: zmscore,
		Syntax: "key member [member ...]", Summary: "Get the scores of members.",
	}, {
		Name: "zrank", Arity: -3, Flags: read | fast, Keys: reader, Handler: zrank("zrank", lowest),
		Syntax: "key member [WITHSCORE]", Summary: "Get a member's position, from the lowest score.",
	}, {
		Name: "zrevrank", Arity: -3, Flags: read | fast, Keys: reader, Handler: zrank("zrevrank", highest),
		Syntax: "key member [WITHSCORE]", Summary: "Get a member's position, from the highest score.",
	}, {
		Name: "zrandmember", Arity: -2, Flags: read, Keys: reader, Handler: zrandmember,
		Syntax: "key [count [WITHSCORES]]", Summary: "Get random members.",
	}, {
		Name: "zscan", Arity: -3, Flags: read, Keys: reader, Handler: zscan,
		Syntax: "key cursor [MATCH pattern] [COUNT count]", Summary: "Step through the members and their scores.",
	}, {
		Name: "zcount", Arity: 4, Flags: read | fast, Keys: reader, Handler: byScore.count,
		Syntax: "key min max", Summary: "Count the members in a range of scores.",
	}, {
		Name: "zlexcount", Arity: 4, Flags: read | fast, Keys: reader, Handler: byLex.count,
		Syntax: "key min max", Summary: "Count the members in a range of bytes.",
	}, {
		Name: "zrange", Arity: -4, Flags: read, Keys: reader, Handler: query{open: true}.reply,
		Syntax: "key start stop [BYSCORE|BYLEX] [REV]" + limit + " [WITHSCORES]", Summary: "Get a range of members.",
	}, {
		Name: "zrevrange", Arity: -4, Flags: read, Keys: reader, Handler: query{first: highest}.reply,
		Syntax: "key start stop [WITHSCORES]", Summary: "Get a range of positions, highest score first.",
	}, {
		Name: "zrangebyscore", Arity: -4, Flags: read, Keys: reader, Handler: query{by: byScore}.reply,
		Syntax: "key min max [WITHSCORES]" + limit, Summary: "Get the members in a range of scores.",
	}, {
		Name: "zrevrangebyscore", Arity: -4, Flags: read, Keys: reader, Handler: query{by: byScore, first: highest}.reply,
		Syntax: "key max min [WITHSCORES]" + limit, Summary: "Get the members in a range of scores, highest first.",
	}, {
		Name: "zrangebylex", Arity: -4, Flags: read, Keys: reader, Handler: query{by: byLex}.reply,
		Syntax: "key min max" + limit, Summary: "Get the members in a range of bytes.",
	}, {
		Name: "zrevrangebylex", Arity: -4, Flags: read, Keys: reader, Handler: query{by: byLex, first: highest}.reply,
		Syntax: "key max min" + limit, Summary: "Get the members in a range of bytes, highest first.",
	}, {
		Name: "zrangestore", Arity: -5, Flags: grow, Keys: []command.Keys{command.At(1, replaces), command.At(2, reads)}, Handler: zrangestore,
		Syntax: "destination source start stop [BYSCORE|BYLEX] [REV]" + limit, Summary: "Store a range of members.",
	}, {
		Name: "zremrangebyrank", Arity: 4, Flags: write, Keys: deleter, Handler: byRank.remove,
		Syntax: "key start stop", Summary: "Remove a range of positions.",
	}, {
		Name: "zremrangebyscore", Arity: 4, Flags: write, Keys: deleter, Handler: byScore.remove,
		Syntax: "key min max", Summary: "Remove the members in a range of scores.",
	}, {
		Name: "zremrangebylex", Arity: 4, Flags: write, Keys: deleter, Handler: byLex.remove,
		Syntax: "key min max", Summary: "Remove the members in a range of bytes.",
	}, {
		Name: "zpopmin", Arity: -2, Flags: write | fast, Keys: command.Key(pops), Handler: lowest.pop,
		Syntax: "key [count]", Summary: "Take the members with the lowest scores.",
	}, {
		Name: "zpopmax", Arity: -2, Flags: write | fast, Keys: command.Key(pops), Handler: highest.pop,
		Syntax: "key [count]", Summary: "Take the members with the highest scores.",
	}, {
		Name: "zmpop", Arity: -4, Flags: write, Keys: []command.Keys{command.Counted(1, pops)}, Handler: zmpop,
		Syntax: inputs + " MIN|MAX [COUNT count]", Summary: "Take members from the first set that has any.",
	}, {
		Name: "bzpopmin", Arity: -3, Flags: block | fast, Keys: waiter, Handler: lowest.blockingPop,
		Syntax: "key [key ...] timeout", Summary: "Take the member with the lowest score, waiting for one.",
	}, {
		Name: "bzpopmax", Arity: -3, Flags: block | fast, Keys: waiter, Handler: highest.blockingPop,
		Syntax: "key [key ...] timeout", Summary: "Take the member with the highest score, waiting for one.",
	}, {
		Name: "bzmpop", Arity: -5, Flags: block, Keys: []command.Keys{command.Counted(2, pops)}, Handler: bzmpop,
		Syntax: "timeout " + inputs + " MIN|MAX [COUNT count]", Summary: "Take members from the first set that has any, waiting for one.",
	}, {
		Name: "zunion", Arity: -3, Flags: read, Keys: combiner, Handler: zunion.reply,
		Syntax: inputs + weights + " [WITHSCORES]", Summary: "Get the members that are in any of the sets.",
	}, {
		Name: "zinter", Arity: -3, Flags: read, Keys: combiner, Handler: zinter.reply,
		Syntax: inputs + weights + " [WITHSCORES]", Summary: "Get the members that are in all of the sets.",
	}, {
		Name: "zdiff", Arity: -3, Flags: read, Keys: combiner, Handler: zdiff.reply,
		Syntax: inputs + " [WITHSCORES]", Summary: "Get the members that are only in the first set.",
	}, {
		Name: "zunionstore", Arity: -4, Flags: grow, Keys: storer, Handler: zunionstore.store,
		Syntax: "destination " + inputs + weights, Summary: "Store the members that are in any of the sets.",
	}, {
		Name: "zinterstore", Arity: -4, Flags: grow, Keys: storer, Handler: zinterstore.store,
		Syntax: "destination " + inputs + weights, Summary: "Store the members that are in all of the sets.",
	}, {
		Name: "zdiffstore", Arity: -4, Flags: grow, Keys: storer, Handler: zdiffstore.store,
		Syntax: "destination " + inputs, Summary: "Store the members that are only in the first set.",
	}, {
		Name: "zintercard", Arity: -3, Flags: read, Keys: combiner, Handler: zintercard.count,
		Syntax: inputs + " [LIMIT limit]", Summary: "Count the members that are in all of the sets.",
	}}
	for i := range specs {
		specs[i].ACL = command.CatSortedSet
	}
	return specs
}
