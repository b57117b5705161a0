package engine

import "slices"

// Census counts the clients by what they are doing.
type Census struct {
	Clients, Blocked, Subscribed, Watching, Tracking int64
	ClientBytes                                      int64
	WatchedKeys, AwaitedKeys, AwaitedEvenIfGone      int64
	Channels, Patterns, ShardChannels                int64
	TrackedKeys, TrackedItems, TrackedPrefixes       int64
	CommandsPerSecond                                int64
}

// Census walks the clients.
func (e *Engine) Census() Census {
	n := Census{
		Clients: int64(len(e.clients)), Tracking: int64(e.tracking.clients),
		WatchedKeys: int64(e.watchers.len), AwaitedKeys: int64(e.blocking.keys.len),
		Channels: int64(e.topics[channels].Len()), Patterns: int64(e.topics[patterns].Len()), ShardChannels: int64(e.topics[shards].Len()),
		TrackedKeys: int64(len(e.tracking.keys)), TrackedPrefixes: int64(len(e.tracking.prefixes)),
		CommandsPerSecond: e.timers.rates.perSecond,
	}
	for _, c := range e.clients {
		if c.waiter != nil || c.state == paused {
			n.Blocked++
		}
		n.Subscribed += int64(min(1, c.subscriptions))
		n.Watching += int64(min(1, len(c.watches)))
		n.ClientBytes += c.memoryBytes()
	}
	for _, keys := range e.blocking.keys.dbs {
		for _, key := range keys {
			if slices.ContainsFunc(key.queues, func(q *queue) bool { return q.whenGone }) {
				n.AwaitedEvenIfGone++
			}
		}
	}
	for _, ids := range e.tracking.keys {
		n.TrackedItems += int64(len(ids))
	}
	return n
}
