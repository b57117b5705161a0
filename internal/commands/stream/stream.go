// Package stream implements the X commands: streams, consumer groups, and the
// redelivery, delays and retention that millrace adds to them.
package stream

import (
	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/ds/stream"
)

// family holds the memory that its commands reuse. They run one at a time.
type family struct {
	ids, moreIDs []stream.ID
	entries      []stream.Entry
	sources      []source
	name         [16]byte // one that XSCHEDULE made up
	out          entryWriter
}

// reuse empties s, unless a huge command has grown it.
func reuse[T any](s []T) []T {
	if cap(s) > 16<<10 {
		return nil
	}
	clear(s)
	return s[:0]
}

const (
	refsSyntax = "[KEEPREF|DELREF|ACKED]"
	trimSyntax = "MAXLEN|MINID [=|~] threshold [LIMIT count]"
	idsSyntax  = "IDS numids id [id ...]"
)

// Commands returns the family, for one server.
func Commands() []command.Spec {
	const (
		write   = command.Write | command.Fast
		grow    = write | command.DenyOOM
		read    = command.RO | command.Reads
		update  = command.RW | command.Updates
		insert  = command.RW | command.Inserts
		destroy = command.RW | command.Deletes
	)
	f := new(family)
	second := func(access command.Access) []command.Keys { return []command.Keys{command.At(2, access)} }
	specs := []command.Spec{{
		Name: "xadd", Arity: -5, Flags: grow, Keys: command.Key(update), Handler: f.xadd,
		Syntax:  "key [NOMKSTREAM] " + refsSyntax + " [IDMP pid iid|IDMPAUTO pid] [" + trimSyntax + "] *|id field value [field value ...]",
		Summary: "Appends an entry to a stream.",
	}, {
		Name: "xlen", Arity: 2, Flags: command.ReadOnly | command.Fast, Keys: command.Key(command.RO), Handler: xlen,
		Syntax: "key", Summary: "Counts a stream's entries.",
	}, {
		Name: "xrange", Arity: -4, Flags: command.ReadOnly, Keys: command.Key(read), Handler: f.xrange(false),
		Syntax: "key start end [COUNT count]", Summary: "Returns the entries between two IDs.",
	}, {
		Name: "xrevrange", Arity: -4, Flags: command.ReadOnly, Keys: command.Key(read), Handler: f.xrange(true),
		Syntax: "key end start [COUNT count]", Summary: "Returns the entries between two IDs, newest first.",
	}, {
		Name: "xread", Arity: -4, Flags: command.ReadOnly | command.Blocking, Handler: f.xread,
		Keys:    []command.Keys{command.Found(readKeys, read)},
		Syntax:  "[COUNT count] [BLOCK milliseconds] STREAMS key [key ...] id [id ...]",
		Summary: "Returns the entries after an ID in each stream, or waits for some.",
	}, {
		Name: "xreadgroup", Arity: -7, Flags: command.Write | command.Blocking, Handler: f.xreadgroup,
		Keys:    []command.Keys{command.Found(readKeys, read)},
		Syntax:  "GROUP group consumer [COUNT count] [BLOCK milliseconds] [CLAIM min-idle-time] [NOACK] STREAMS key [key ...] id [id ...]",
		Summary: "Delivers a group's due and new entries to a consumer, or returns those that it holds.",
	}, {
		Name: "xack", Arity: -4, Flags: write, Keys: command.Key(update), Handler: f.xack,
		Syntax: "key group id [id ...]", Summary: "Acknowledges pending entries.",
	}, {
		Name: "xackdel", Arity: -6, Flags: write, Keys: command.Key(update | command.Deletes), Handler: f.xackdel,
		Syntax: "key group " + refsSyntax + " " + idsSyntax, Summary: "Acknowledges pending entries and deletes them.",
	}, {
		Name: "xnack", Arity: -7, Flags: write, Keys: command.Key(update), Handler: f.xnack,
		Syntax:  "key group SILENT|FAIL|FATAL " + idsSyntax + " [RETRYCOUNT count] [FORCE]",
		Summary: "Releases pending entries without acknowledging them.",
	}, {
		Name: "xpending", Arity: -3, Flags: command.ReadOnly, Keys: command.Key(read), Handler: xpending,
		Syntax: "key group [[IDLE min-idle-time] start end count [consumer]]", Summary: "Summarises or lists a group's pending entries.",
	}, {
		Name: "xclaim", Arity: -6, Flags: write, Keys: command.Key(update), Handler: f.xclaim,
		Syntax:  "key group consumer min-idle-time id [id ...] [IDLE ms] [TIME unix-time-milliseconds] [RETRYCOUNT count] [FORCE] [JUSTID] [LASTID id]",
		Summary: "Gives pending entries to a consumer.",
	}, {
		Name: "xautoclaim", Arity: -6, Flags: write, Keys: command.Key(destroy), Handler: f.xautoclaim,
		Syntax: "key group consumer min-idle-time start [COUNT count] [JUSTID]", Summary: "Finds idle pending entries and gives them to a consumer.",
	}, {
		Name: "xdel", Arity: -3, Flags: write, Keys: command.Key(destroy), Handler: f.xdel,
		Syntax: "key id [id ...]", Summary: "Deletes entries.",
	}, {
		Name: "xdelex", Arity: -5, Flags: write, Keys: command.Key(destroy), Handler: f.xdelex,
		Syntax: "key " + refsSyntax + " " + idsSyntax, Summary: "Deletes entries, with a choice about those that groups still need.",
	}, {
		Name: "xtrim", Arity: -4, Flags: command.Write, Keys: command.Key(destroy), Handler: xtrim,
		Syntax: "key " + trimSyntax + " " + refsSyntax, Summary: "Deletes a stream's oldest entries.",
	}, {
		Name: "xsetid", Arity: -3, Flags: grow, Keys: command.Key(update), Handler: xsetid,
		Syntax: "key last-id [ENTRIESADDED entries-added] [MAXDELETEDID max-deleted-id]", Summary: "Sets a stream's last ID and counters.",
	}, {
		Name: "xcfgset", Arity: -2, Flags: write, Keys: command.Key(update), Handler: xcfgset,
		Syntax:  "key [RETAIN ALL|UNACKED] [MAXAGE ms] [MAXBYTES n] [MAXBACKLOG n] [CAPTURE pattern] [IDMP-DURATION seconds] [IDMP-MAXSIZE n]",
		Summary: "Sets a stream's retention, back-pressure, captured channels and memory of producers.",
	}, {
		Name: "xcfgget", Arity: 2, Flags: command.ReadOnly | command.Fast, Keys: command.Key(read), Handler: xcfgget,
		Syntax: "key", Summary: "Returns a stream's settings.",
	}, {
		Name: "xidmprecord", Arity: 5, Flags: grow, Keys: command.Key(update), Handler: xidmprecord,
		Syntax: "key pid iid id", Summary: "Records which producer's message made an entry.",
	}, {
		Name: "xschedule", Arity: -7, Flags: grow, Keys: command.Key(update), Handler: f.xschedule,
		Syntax: "key DELAY ms|AT unix-time-milliseconds name|* field value [field value ...]", Summary: "Appends an entry to a stream later.",
	}, {
		Name: "xunschedule", Arity: -3, Flags: write, Keys: command.Key(destroy), Handler: xunschedule,
		Syntax: "key name [name ...]", Summary: "Cancels scheduled entries.",
	}, {
		Name: "xscheduled", Arity: -2, Flags: command.ReadOnly, Keys: command.Key(read), Handler: xscheduled,
		Syntax: "key [COUNT count]", Summary: "Lists a stream's scheduled entries, soonest first.",
	}, {
		Name: "xgroup", Arity: -2, Summary: "Manages consumer groups.",
		Subcommands: []command.Spec{{
			Name: "create", Arity: -5, Flags: command.Write | command.DenyOOM, Keys: second(insert), Handler: xgroupCreate,
			Syntax: "key group id|$ [MKSTREAM] [ENTRIESREAD entries-read]", Summary: "Creates a group.",
		}, {
			Name: "setid", Arity: -5, Flags: command.Write, Keys: second(update), Handler: xgroupSetID,
			Syntax: "key group id|$ [ENTRIESREAD entries-read]", Summary: "Sets the ID up to which a group has read.",
		}, {
			Name: "destroy", Arity: 4, Flags: command.Write, Keys: second(destroy), Handler: xgroupDestroy,
			Syntax: "key group", Summary: "Deletes a group.",
		}, {
			Name: "createconsumer", Arity: 5, Flags: command.Write | command.DenyOOM, Keys: second(insert), Handler: xgroupCreateConsumer,
			Syntax: "key group consumer", Summary: "Adds a consumer to a group.",
		}, {
			Name: "delconsumer", Arity: 5, Flags: command.Write, Keys: second(destroy), Handler: xgroupDelConsumer,
			Syntax: "key group consumer", Summary: "Deletes a consumer and the pending entries that it holds.",
		}, {
			Name: "config", Arity: -4, Flags: command.Write, Keys: second(update), Handler: xgroupConfig,
			Syntax:  "key group [REDELIVER ms] [BACKOFF max-ms] [MAXDELIVERIES n] [DEADLETTER key] [CONSUMERTTL ms]",
			Summary: "Sets or returns how a group redelivers, gives up on entries and removes idle consumers.",
		}, {
			Name: "redrive", Arity: -4, Flags: command.Write, Keys: second(update), Handler: xgroupRedrive,
			Syntax: "key group [COUNT count]", Summary: "Delivers a group's dead letters to it again.",
		}},
	}, {
		Name: "xinfo", Arity: -2, Summary: "Describes streams, groups and consumers.",
		Subcommands: []command.Spec{{
			Name: "stream", Arity: -3, Flags: command.ReadOnly, Keys: second(read), Handler: f.xinfoStream,
			Syntax: "key [FULL [COUNT count]]", Summary: "Describes a stream.",
		}, {
			Name: "groups", Arity: 3, Flags: command.ReadOnly, Keys: second(read), Handler: xinfoGroups,
			Syntax: "key", Summary: "Describes a stream's groups.",
		}, {
			Name: "consumers", Arity: 4, Flags: command.ReadOnly, Keys: second(read), Handler: xinfoConsumers,
			Syntax: "key group", Summary: "Describes a group's consumers.",
		}},
	}}
	for i := range specs {
		if specs[i].Handler != nil {
			specs[i].ACL = command.CatStream
		}
		for j := range specs[i].Subcommands {
			specs[i].Subcommands[j].ACL = command.CatStream
		}
	}
	return specs
}
