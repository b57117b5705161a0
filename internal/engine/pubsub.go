package engine

import (
	"cmp"
	"slices"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/ds/glob"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/pubsub"
	"github.com/millrace-mq/millrace/internal/resp"
)

// A scope is one of the three kinds of thing to subscribe to.
type scope int

const (
	channels scope = iota
	patterns
	shards
)

type topics [shards + 1]pubsub.Topics[*Client]

// PubSubCommands returns the Pub/Sub family.
func (e *Engine) PubSubCommands() []command.Spec {
	const (
		listens = command.PubSub | command.NoScript | command.NoUndo | command.WhileSubscribed
		speaks  = command.PubSub | command.Fast | command.MayWrite
	)
	all := func(args [][]byte) ([][]byte, bool) { return args[1:], false }
	first := func(args [][]byte) ([][]byte, bool) { return args[1:2], false }
	return []command.Spec{
		{Name: "subscribe", Arity: -2, Flags: listens, Channels: all, Handler: e.subscribe(channels, "subscribe"),
			Syntax: "channel [channel ...]", Summary: "Listen to channels."},
		{Name: "psubscribe", Arity: -2, Flags: listens, Handler: e.subscribe(patterns, "psubscribe"),
			Channels: func(args [][]byte) ([][]byte, bool) { return args[1:], true },
			Syntax:   "pattern [pattern ...]", Summary: "Listen to the channels that match patterns."},
		{Name: "ssubscribe", Arity: -2, Flags: listens, Channels: all, Handler: e.subscribe(shards, "ssubscribe"),
			Syntax: "shardchannel [shardchannel ...]", Summary: "Listen to shard channels."},
		{Name: "unsubscribe", Arity: -1, Flags: listens, Handler: e.unsubscribe(channels, "unsubscribe"),
			Syntax: "[channel ...]", Summary: "Stop listening to some channels, or to all."},
		{Name: "punsubscribe", Arity: -1, Flags: listens, Handler: e.unsubscribe(patterns, "punsubscribe"),
			Syntax: "[pattern ...]", Summary: "Stop listening to some patterns, or to all."},
		{Name: "sunsubscribe", Arity: -1, Flags: listens, Handler: e.unsubscribe(shards, "sunsubscribe"),
			Syntax: "[shardchannel ...]", Summary: "Stop listening to some shard channels, or to all."},
		{Name: "publish", Arity: 3, Flags: speaks, Channels: first, Handler: e.publish(channels),
			Syntax: "channel message", Summary: "Send a message to a channel, and count who gets it."},
		{Name: "spublish", Arity: 3, Flags: speaks, Channels: first, Handler: e.publish(shards),
			Syntax: "shardchannel message", Summary: "Send a message to a shard channel, and count who gets it."},
		{Name: "pubsub", Arity: -2, Summary: "Inspect subscriptions.", Subcommands: []command.Spec{
			{Name: "channels", Arity: -2, Flags: command.PubSub, Handler: e.listTopics(channels),
				Syntax: "[pattern]", Summary: "List the channels that have subscribers."},
			{Name: "numpat", Arity: 2, Flags: command.PubSub, Handler: e.countPatterns,
				Summary: "Count the patterns that have subscribers."},
			{Name: "numsub", Arity: -2, Flags: command.PubSub, Handler: e.countSubscribers(channels),
				Syntax: "[channel ...]", Summary: "Count each channel's subscribers, leaving patterns out."},
			{Name: "shardchannels", Arity: -2, Flags: command.PubSub, Handler: e.listTopics(shards),
				Syntax: "[pattern]", Summary: "List the shard channels that have subscribers."},
			{Name: "shardnumsub", Arity: -2, Flags: command.PubSub, Handler: e.countSubscribers(shards),
				Syntax: "[shardchannel ...]", Summary: "Count each shard channel's subscribers."},
		}},
	}
}

// confirm tells the running client of a change to its subscriptions.
func (e *Engine) confirm(s scope, verb string, name []byte, w *resp.Writer) {
	c := e.current
	ordinary, sharded := e.topics[channels].Count(c)+e.topics[patterns].Count(c), e.topics[shards].Count(c)
	c.subscriptions = ordinary + sharded
	w.Push(3)
	w.BulkString(verb)
	if name == nil {
		w.Null()
	} else {
		w.Bulk(name)
	}
	if s == shards {
		w.Count(sharded)
	} else {
		w.Count(ordinary)
	}
}

func (e *Engine) subscribe(s scope, verb string) command.Handler {
	return func(_ *keyspace.Tx, args [][]byte, w *resp.Writer) error {
		if s == shards && e.context != fromClient {
			return resp.Error("ERR SSUBSCRIBE isn't allowed for a DENY BLOCKING client")
		}
		for _, name := range args[1:] {
			if c := e.current; c.state != closed && e.topics[s].Add(c, string(name)) {
				c.namesBytes += nameBytes(len(name))
			}
			e.confirm(s, verb, name, w)
		}
		return nil
	}
}

func (e *Engine) unsubscribe(s scope, verb string) command.Handler {
	return func(_ *keyspace.Tx, args [][]byte, w *resp.Writer) error {
		names := args[1:]
		if len(names) == 0 {
			for _, name := range e.topics[s].Of(e.current) {
				names = append(names, []byte(name))
			}
		}
		if len(names) == 0 {
			e.confirm(s, verb, nil, w)
		}
		for _, name := range names {
			e.stopListening(e.current, s, string(name))
			e.confirm(s, verb, name, w)
		}
		return nil
	}
}

func (e *Engine) stopListening(c *Client, s scope, name string) {
	if e.topics[s].Remove(c, name) {
		c.namesBytes -= nameBytes(len(name))
	}
}

func (e *Engine) unsubscribeAll(c *Client) {
	for s := range e.topics {
		for _, name := range e.topics[s].Of(c) {
			e.stopListening(c, scope(s), name)
		}
	}
	c.subscriptions = 0
}

func (e *Engine) publish(s scope) command.Handler {
	return func(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
		if err := tx.Publish(args[1], args[2], s == shards, cmp.Or(e.Full(), e.DiskFull())); err != nil {
			return err
		}
		w.Count(e.audience(s, args[1]))
		return nil
	}
}

// audience counts the subscriptions that a message on channel reaches.
func (e *Engine) audience(s scope, channel []byte) int {
	n := len(e.topics[s].Subscribers(channel))
	if s == channels {
		for topic := range e.topics[patterns].Matching(channel) {
			n += len(topic.Subscribers)
		}
	}
	return n
}

// Announce sends a message to this node's own subscribers. It is called from
// outside the executor.
func (e *Engine) Announce(channel, message string) {
	e.enter()
	defer e.leave()
	(*observer)(e).Published([]byte(channel), []byte(message), false)
}

func (o *observer) Published(channel, message []byte, sharded bool) {
	e := (*Engine)(o)
	if sharded {
		e.push(e.topics[shards].Subscribers(channel), "smessage", channel, message)
		return
	}
	e.push(e.topics[channels].Subscribers(channel), "message", channel, message)
	for topic := range e.topics[patterns].Matching(channel) {
		e.push(topic.Subscribers, "pmessage", topic.Name, channel, message)
	}
}

// push encodes a message once for each run of subscribers with the same protocol.
func (e *Engine) push(subscribers []*Client, kind string, parts ...[]byte) {
	var encoded []byte
	var resp3 bool
	var size int64
	for _, part := range parts {
		size += int64(len(part))
	}
	for _, c := range subscribers {
		w := e.writer(c)
		if c.crowdedOut = c.crowdedOut || e.pushedBytes+size > e.bufferBytes; c.crowdedOut {
			continue
		}
		e.pushedBytes += size
		if encoded != nil && resp3 == w.RESP3 {
			w.Raw(encoded)
			continue
		}
		start := w.Len()
		w.Push(1 + len(parts))
		w.BulkString(kind)
		for _, part := range parts {
			w.Bulk(part)
		}
		if !w.Overflowed() {
			encoded, resp3 = w.Bytes()[start:], w.RESP3
		}
	}
}

func (e *Engine) listTopics(s scope) command.Handler {
	return func(_ *keyspace.Tx, args [][]byte, w *resp.Writer) error {
		if len(args) > 3 {
			return command.ErrSubcommandArgs(args)
		}
		w.BulkStrings(slices.DeleteFunc(slices.Sorted(e.topics[s].Names()), func(name string) bool {
			return len(args) == 3 && !glob.Match(args[2], []byte(name))
		})...)
		return nil
	}
}

func (e *Engine) countSubscribers(s scope) command.Handler {
	return func(_ *keyspace.Tx, args [][]byte, w *resp.Writer) error {
		w.Array(2 * len(args[2:]))
		for _, name := range args[2:] {
			w.Bulk(name)
			w.Count(len(e.topics[s].Subscribers(name)))
		}
		return nil
	}
}

func (e *Engine) countPatterns(_ *keyspace.Tx, _ [][]byte, w *resp.Writer) error {
	w.Count(e.topics[patterns].Len())
	return nil
}
