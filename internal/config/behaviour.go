package config

import "math"

// Behaviour holds the settings that change what commands do.
type Behaviour struct {
	Databases          int
	AtomicTransactions bool
	Events             Events

	StreamNodeEntries   int
	IdmpDurationSeconds int
	IdmpMaxSize         int
	HLLSparseBytes      int

	SlowlogMicros   int64
	SlowlogEntries  int
	LatencyMillis   int64
	LatencyTracking bool
}

func (b *Behaviour) settings() []Setting {
	return []Setting{
		{Name: "databases", Default: "16", Fixed: true, Value: integer(&b.Databases, 1, 1<<16),
			Doc: "Number of databases."},
		{Name: "atomic-transactions", Default: "no", Value: yesNo(&b.AtomicTransactions),
			Doc: "Roll back every transaction and script that fails, as MULTI ATOMIC and the atomic flag do."},
		{Name: "notify-keyspace-events", Value: Value{Get: b.Events.String, Set: b.Events.set},
			Doc: "Classes of keyspace notification to publish, in Redis's letters."},
		{Name: "stream-node-max-entries", Default: "100", Value: integer(&b.StreamNodeEntries, 0, math.MaxInt),
			Doc: "The step in which ~ trims a stream."},
		{Name: "stream-idmp-duration", Default: "100", Value: integer(&b.IdmpDurationSeconds, 1, 86400),
			Doc: "Seconds for which a new stream remembers an idempotent producer's message IDs."},
		{Name: "stream-idmp-maxsize", Default: "100", Value: integer(&b.IdmpMaxSize, 1, 10000),
			Doc: "Message IDs that a new stream remembers for each producer."},
		{Name: "hll-sparse-max-bytes", Default: "3000", Value: size(&b.HLLSparseBytes, 0),
			Doc: "Size past which a HyperLogLog takes its dense form."},
		{Name: "slowlog-log-slower-than", Default: "10000", Value: integer(&b.SlowlogMicros, -1, math.MaxInt64),
			Doc: "Microseconds of execution that put a command in SLOWLOG; -1 for never."},
		{Name: "slowlog-max-len", Default: "128", Value: integer(&b.SlowlogEntries, 0, math.MaxInt),
			Doc: "How many commands SLOWLOG keeps."},
		{Name: "latency-monitor-threshold", Default: "0", Value: integer(&b.LatencyMillis, 0, math.MaxInt64),
			Doc: "Milliseconds that make a delay an event for LATENCY; 0 for never."},
		{Name: "latency-tracking", Default: "yes", Value: yesNo(&b.LatencyTracking),
			Doc: "Keep a histogram of each command's execution time."},
	}
}
