package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Limits bounds what clients can make the server hold or do.
type Limits struct {
	MaxClients       int
	BulkBytes        int
	InlineBytes      int
	QueryBufferBytes int
	OutputPauseBytes int
	Output           OutputLimits
	// ClientBytes bounds the buffers of all clients together.
	ClientBytes Share
	TrackedKeys int

	// These hold until a client has signed in.
	LoginSeconds, LoginArgs           int
	LoginBulkBytes                    int
	LoginInputBytes, LoginOutputBytes int
	LingerSeconds                     int
	HTTPConnections                   int

	MaxMemoryBytes  int64
	MaxMemoryPolicy EvictionPolicy
	EvictionSamples int
	// ProcessBytes is the memory that the whole process has, or 0 to go by
	// ContainerBytes, which the program finds out and is no setting.
	ProcessBytes, ContainerBytes int64
	machineBytes                 int64

	BusyThresholdMs int64
	LuaAbortMs      int64
	LuaMemoryBytes  int64
	LuaStackValues  int
	LuaCallDepth    int
	LuaNesting      int
	LuaPackNesting  int
}

// MemoryLimit returns the memory that the process must stay within, or 0.
func (l *Limits) MemoryLimit() int64 { return cmp.Or(l.ProcessBytes, l.ContainerBytes) }

// DataLimit returns the memory past which no more data is taken, or 0.
func (l *Limits) DataLimit() int64 { return cmp.Or(l.MaxMemoryBytes, l.MemoryLimit()/10*7) }

// Fit lowers one part's allowance of memory to what MemoryLimit leaves it.
func (l *Limits) Fit(bytes int64) int64 { return min(bytes, cmp.Or(l.MemoryLimit()/4, bytes)) }

// Ceiling returns the memory that data may not pass even within one transaction.
func (l *Limits) Ceiling() int64 {
	return max(l.MaxMemoryBytes, cmp.Or(l.MemoryLimit(), l.machineBytes)/100*85)
}

// BufferBudget returns the most that one reply may take, and all clients' buffers
// where ClientBytes sets no bound.
func (l *Limits) BufferBudget() int64 {
	return max(l.Fit(max(2<<30, l.machineBytes/4)), l.ClientBytes.Of(l.MaxMemoryBytes))
}

// EvictionPolicy says which keys go when maxmemory is reached.
type EvictionPolicy string

// NoEviction refuses writes instead.
const NoEviction EvictionPolicy = "noeviction"

// Volatile reports whether only keys with an expiry may go.
func (p EvictionPolicy) Volatile() bool { return strings.HasPrefix(string(p), "volatile-") }

// By reports whether keys are ranked by order: lru, lrm, lfu, ttl or random.
func (p EvictionPolicy) By(order string) bool { return strings.HasSuffix(string(p), order) }

// OutputLimits holds the limit of each class of client.
type OutputLimits struct{ Normal, Replica, PubSub OutputLimit }

// OutputLimit closes a client whose unsent output passes HardBytes, or stays
// over SoftBytes for SoftSeconds. A size of 0 is no limit.
type OutputLimit struct{ HardBytes, SoftBytes, SoftSeconds int64 }

func (l *Limits) settings() []Setting {
	all := []Setting{
		{Name: "maxclients", Default: "65000", Value: integer(&l.MaxClients, 1, math.MaxInt32),
			Doc: "Most clients at once; fewer if the process may not open that many files. Past it: `max number of clients reached`."},
		{Name: "http-max-connections", Default: "256", Fixed: true, Value: integer(&l.HTTPConnections, 1, math.MaxInt32),
			Doc: "Most connections to the HTTP port. Past it, the oldest that is not being answered is closed."},
		{Name: "login-timeout", Default: "60", Value: integer(&l.LoginSeconds, 1, math.MaxInt32),
			Doc: "Seconds that a client has for its TLS handshake, and then to sign in."},
		{Name: "login-max-args", Default: "16", Value: integer(&l.LoginArgs, 7, math.MaxInt32),
			Doc: "Most arguments in a request before signing in. Past it: `unauthenticated multibulk length`."},
		{Name: "login-max-bulk-len", Default: "64kb", Value: size(&l.LoginBulkBytes, 1<<10),
			Doc: "Longest argument or inline command before signing in. Past it: `unauthenticated bulk length`."},
		{Name: "login-query-buffer-limit", Default: "1mb", Value: size(&l.LoginInputBytes, 1<<10),
			Doc: "Most input that a client may have waiting before it signs in."},
		{Name: "login-output-pause", Default: "64kb", Value: size(&l.LoginOutputBytes, 1<<10),
			Doc: "Unsent output at which its commands wait for it to read."},
		{Name: "client-linger", Default: "60", Value: integer(&l.LingerSeconds, 1, math.MaxInt32),
			Doc: "Seconds that a closed client has to read its last replies."},
		{Name: "proto-max-bulk-len", Default: "512mb", Value: size(&l.BulkBytes, 1<<20),
			Doc: "Longest argument, and longest string. Past it: `invalid bulk length`."},
		{Name: "proto-max-inline-len", Default: "1mb", Value: size(&l.InlineBytes, 1<<10),
			Doc: "Longest inline command. Past it: `too big inline request`."},
		{Name: "client-query-buffer-limit", Default: "1gb", Value: size(&l.QueryBufferBytes, 1<<20),
			Doc: "Most input that one client may have waiting, queued transactions included. " +
				"An argument counts 24 bytes more, so this also sets the most arguments in a request: 35 million by default."},
		{Name: "client-output-pause", Default: "64mb", Value: size(&l.OutputPauseBytes, 1<<10),
			Doc: "Unsent output at which a client's commands wait for it to read."},
		{Name: "client-output-buffer-limit", Default: "normal 2gb 0 0 replica 256mb 64mb 60 pubsub 256mb 64mb 60",
			Words: true, Value: Value{Get: l.Output.String, Set: l.Output.set},
			Doc: "For each class of client: unsent output that closes it at once, and that closes it after so many seconds."},
		{Name: "maxmemory-clients", Default: "0", Value: Value{Get: l.ClientBytes.String, Set: l.ClientBytes.set},
			Doc: "Memory for all clients' buffers, past which the largest are closed: a size or a percentage of maxmemory. 0 is a quarter of RAM, and at least 2gb; no one reply or published message may take more than that, nor a command hold more than half of it from a backlog on disk."},
		{Name: "tracking-table-max-keys", Default: "1000000", Value: integer(&l.TrackedKeys, 0, math.MaxInt),
			Doc: "Most keys remembered for client-side caching; the excess is invalidated. 0 for no limit."},
		{Name: "maxmemory", Default: "0", Value: size(&l.MaxMemoryBytes, 0),
			Doc: "Memory past which keys are evicted or writes refused; 0 for no limit."},
		{Name: "memory-limit", Default: "0", Fixed: true, Value: size(&l.ProcessBytes, 0),
			Doc: "Memory for the whole process; 0 for its container's limit, if any. The chunk cache, clients' buffers and a script " +
				"then get a quarter each at most, and unless maxmemory is set, data is refused past 70%."},
		{Name: "maxmemory-policy", Default: string(NoEviction),
			Value: oneOf(&l.MaxMemoryPolicy, "volatile-lru", "volatile-lfu", "volatile-random", "volatile-ttl", "volatile-lrm",
				"allkeys-lru", "allkeys-lfu", "allkeys-random", "allkeys-lrm", string(NoEviction)),
			Doc: "What goes at maxmemory: noeviction, volatile-ttl, or allkeys- or volatile- with lru, lrm, lfu or random."},
		{Name: "maxmemory-samples", Default: "5", Value: integer(&l.EvictionSamples, 1, 64),
			Doc: "Keys compared for each one evicted."},
		{Name: "busy-reply-threshold", Alias: "lua-time-limit", Default: "5000", Value: integer(&l.BusyThresholdMs, 0, math.MaxInt64),
			Doc: "Milliseconds after which a running script makes other clients get BUSY; 0 for never."},
		{Name: "lua-abort-time", Default: "300000", Value: integer(&l.LuaAbortMs, 0, math.MaxInt64),
			Doc: "Milliseconds after which a script is stopped and undone; 0 for never."},
		{Name: "lua-max-memory", Default: "2gb", Value: size(&l.LuaMemoryBytes, 1<<20),
			Doc: "Memory past which a script is stopped and undone."},
		{Name: "lua-max-stack", Default: "1000000", Value: integer(&l.LuaStackValues, 8000, 1<<26),
			Doc: "Most values on a script's stack, and so from one unpack. Past it: `too many results to unpack` or `stack overflow`."},
		{Name: "lua-max-call-depth", Default: "20000", Value: integer(&l.LuaCallDepth, 200, 200_000),
			Doc: "Deepest nesting of Lua calls. Past it: `stack overflow`."},
		{Name: "lua-max-nesting", Default: "1000", Value: integer(&l.LuaNesting, 16, 10_000),
			Doc: "Deepest nesting in Lua source, JSON, unpacked MessagePack and a script's reply. " +
				"Past it: `too many syntax levels`, `excessive nesting` or `too many nested data structures`."},
		{Name: "lua-max-msgpack-nesting", Default: "16", Value: integer(&l.LuaPackNesting, 1, 64),
			Doc: "Nesting at which cmsgpack.pack writes a table as nil."},
	}
	for i := range all {
		all[i].Limit = true
	}
	return all
}

func (o *OutputLimits) String() string {
	return fmt.Sprintf("normal %v slave %v pubsub %v", o.Normal, o.Replica, o.PubSub)
}

func (o OutputLimit) String() string {
	return fmt.Sprint(o.HardBytes, o.SoftBytes, o.SoftSeconds)
}

// set changes the classes that s names, and leaves the others.
func (o *OutputLimits) set(s string) error {
	classes := map[string]*OutputLimit{"normal": &o.Normal, "slave": &o.Replica, "replica": &o.Replica, "pubsub": &o.PubSub}
	for fields := range slices.Chunk(strings.Fields(s), 4) {
		if len(fields) != 4 {
			return errors.New("Wrong number of arguments in buffer limit configuration.")
		}
		class := classes[strings.ToLower(fields[0])]
		if class == nil {
			return errors.New("Invalid client class specified in buffer limit configuration.")
		}
		hard, hardErr := parseSize(fields[1])
		soft, softErr := parseSize(fields[2])
		seconds, secondsErr := strconv.ParseUint(fields[3], 10, 31)
		if errors.Join(hardErr, softErr, secondsErr) != nil {
			return errors.New("Error in hard, soft or soft_seconds setting in buffer limit configuration.")
		}
		*class = OutputLimit{hard, soft, int64(seconds)}
	}
	return nil
}

// Share is a number of bytes, or a percentage of another.
type Share struct {
	n       int64
	percent bool
}

// Of returns the share in bytes.
func (s Share) Of(wholeBytes int64) int64 {
	if s.percent {
		return wholeBytes / 100 * s.n
	}
	return s.n
}

func (s *Share) String() string {
	if s.percent {
		return fmt.Sprintf("%d%%", s.n)
	}
	return fmt.Sprint(s.n)
}

func (s *Share) set(text string) error {
	if text, s.percent = strings.CutSuffix(text, "%"); s.percent {
		if integer(&s.n, 0, 100).Set(text) != nil {
			return errors.New("percentage argument must be less or equal to 100")
		}
		return nil
	}
	return size(&s.n, 0).Set(text)
}
