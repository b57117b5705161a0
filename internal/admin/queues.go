package admin

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/ds/topk"
	"github.com/millrace-mq/millrace/internal/engine"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

func (a *admin) queueCommands() []command.Spec {
	return []command.Spec{{Name: "queues", Arity: -2, Summary: "Inspect streams and lists as queues.", Subcommands: []command.Spec{
		{Name: "list", Arity: -2, Flags: command.ReadOnly, ACL: command.CatStream, Handler: a.queuesList,
			Syntax:  "[MATCH pattern] [TYPE stream|list] [SORTBY name|backlog|waiting|pending|length|oldest|scheduled|dead] [LIMIT offset count]",
			Summary: "Return a page of the queues that the user may read, and their totals."},
		{Name: "info", Arity: 3, Flags: command.ReadOnly, ACL: command.CatStream, Handler: queuesInfo,
			Keys:   []command.Keys{command.At(2, command.RO|command.Reads)},
			Syntax: "key", Summary: "Describe a stream or list, and its groups."},
		{Name: "trends", Arity: -2, ACL: command.CatDangerous, Handler: a.queuesTrends,
			Syntax: "[after-unix-milliseconds]", Summary: "Return the server's traffic, latency, memory and disk for each of the last 900 seconds."},
	}}}
}

func parseSurvey(args [][]byte) (*survey, error) {
	s := &survey{count: 50, rank: rankings()["name"]}
	for len(args) > 0 {
		if len(args) < 2 {
			return nil, command.ErrSyntax
		}
		option, value := args[0], strings.ToLower(string(args[1]))
		switch {
		case command.Is(option, "match"):
			s.pattern = slices.Clone(args[1])
		case command.Is(option, "type") && value == "stream":
			s.kind = keyspace.KindStream
		case command.Is(option, "type") && value == "list":
			s.kind = keyspace.KindList
		case command.Is(option, "sortby") && rankings()[value] != nil:
			s.rank = rankings()[value]
		case command.Is(option, "limit") && len(args) > 2:
			for i, field := range []*int{&s.offset, &s.count} {
				n, err := command.IntIn(args[1+i], 0, math.MaxInt32, nil)
				if err != nil {
					return nil, err
				}
				*field = int(n)
			}
			args = args[1:]
		default:
			return nil, command.ErrSyntax
		}
		args = args[2:]
	}
	return s, nil
}

func (a *admin) queuesList(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	s, err := parseSurvey(args[2:])
	if err != nil {
		return err
	}
	eachDB(tx, func() {
		if tx.Queues() > 0 {
			s.databases = append(s.databases, tx.DB())
		}
	})
	if !tx.Mode.CanWait || tx.Queues() <= stepQueues {
		s.run(func(step func(*keyspace.Tx)) { step(tx) }, w)
		return nil
	}
	db, rights, later := tx.DB(), tx.Mode.Rights, &resp.Writer{RESP3: w.RESP3}
	return engine.Offload(func(send func([]byte) error) error {
		s.run(func(step func(*keyspace.Tx)) { a.Glance(db, rights, step) }, later)
		return send(later.Bytes())
	})
}

func queuesInfo(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	switch q, found := tx.Queue(args[2]); {
	case found:
		writeQueue(w, &q, math.MaxInt)
	case tx.Peek(args[2]).Kind != keyspace.KindNone:
		return keyspace.ErrWrongType
	default:
		w.Null()
	}
	return nil
}

// writeQueue writes all of q's groups, or else the maxGroups with the largest backlogs.
func writeQueue(w *resp.Writer, q *keyspace.Queue, maxGroups int) {
	groups := q.Groups
	if len(groups) > maxGroups {
		groups = topk.Smallest(groups, maxGroups, func(a, b keyspace.QueueGroup) int {
			return cmp.Compare(b.Lag+b.Pending+b.Dead, a.Lag+a.Pending+a.Dead)
		})
	}
	f := beginFields(w)
	f.add("key").BulkString(q.Key)
	f.add("type").BulkString(q.Kind.String())
	f.figures([]figure{{"length", q.Length}, {"waiting", q.Waiting}, {"pending", q.Pending}, {"scheduled", q.Scheduled},
		{"dead", q.Dead}, {"oldest-ms", q.OldestMs}, {"first-ms", q.FirstMs}, {"in", q.In}, {"out", q.Out},
		{"group-count", int64(len(q.Groups))}})
	f.add("groups").Array(len(groups))
	for _, g := range groups {
		f := beginFields(w)
		f.add("name").BulkString(g.Name)
		f.add("deadletter").BulkString(g.DeadLetter)
		f.figures([]figure{{"lag", g.Lag}, {"pending", g.Pending}, {"consumers", g.Consumers}, {"oldest-ms", g.OldestMs},
			{"dead", g.Dead}, {"redelivered", g.Redelivered}, {"dead-lettered", g.DeadLettered},
			{"redeliver", g.RedeliverMs}, {"backoff", g.BackoffMs}, {"maxdeliveries", g.MaxDeliveries}, {"consumerttl", g.ConsumerTTLMs}})
		f.end()
	}
	f.end()
}

func (f *fields) figures(figures []figure) {
	for _, figure := range figures {
		f.add(figure.name).Int(figure.value)
	}
}
