package admin

import (
	"cmp"
	"slices"
	"strings"

	"github.com/millrace-mq/millrace/internal/ds/glob"
	"github.com/millrace-mq/millrace/internal/ds/topk"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

// stepQueues is how many queues and groups a survey looks at in one turn, which
// then takes up to a millisecond.
const stepQueues = 2048

// A page's queues share pageGroups, but each may show leastGroups.
const pageGroups, leastGroups = 5000, 20

// A survey is one QUEUES LIST. It walks the queues in steps, keeping only the
// names of those that may be on its page, and then describes those.
type survey struct {
	pattern       []byte // nil for all
	kind          keyspace.Kind
	rank          func(*keyspace.Queue) int64
	offset, count int

	databases      []int // that hold queues
	best           []ranked
	worst          *ranked // the last that can be on the page, once that is known
	total          keyspace.Queue
	queues, groups int64
	deadLetters    map[string]bool // counted already, since groups may share one
}

type ranked struct {
	rank int64
	key  string
}

func (a ranked) compare(b ranked) int {
	if a.rank != b.rank {
		return cmp.Compare(b.rank, a.rank)
	}
	return strings.Compare(a.key, b.key)
}

// rankings returns the orders of SORTBY: the highest first, and then by name.
func rankings() map[string]func(*keyspace.Queue) int64 {
	return map[string]func(*keyspace.Queue) int64{
		"name":      func(*keyspace.Queue) int64 { return 0 },
		"backlog":   func(q *keyspace.Queue) int64 { return q.Waiting + q.Pending + q.Dead },
		"waiting":   func(q *keyspace.Queue) int64 { return q.Waiting },
		"pending":   func(q *keyspace.Queue) int64 { return q.Pending },
		"length":    func(q *keyspace.Queue) int64 { return q.Length },
		"oldest":    func(q *keyspace.Queue) int64 { return q.OldestMs },
		"scheduled": func(q *keyspace.Queue) int64 { return q.Scheduled },
		"dead":      func(q *keyspace.Queue) int64 { return q.Dead },
	}
}

// run writes the reply. inTurn runs one step inside the executor.
func (s *survey) run(inTurn func(step func(*keyspace.Tx)), w *resp.Writer) {
	s.deadLetters = map[string]bool{}
	kept := s.offset + s.count
	for cursor, more := 0, true; more; more = cursor != 0 {
		inTurn(func(tx *keyspace.Tx) { cursor = tx.EachQueue(cursor, stepQueues, s.wants, s.visit) })
		if len(s.best) > 2*kept || cursor == 0 {
			if s.best = topk.Smallest(s.best, kept, ranked.compare); len(s.best) > 0 {
				s.worst = new(s.best[len(s.best)-1])
			}
		}
	}

	var page []keyspace.Queue
	for names := slices.Compact(s.best[min(s.offset, len(s.best)):]); len(names) > 0; {
		inTurn(func(tx *keyspace.Tx) {
			for work := stepQueues; work > 0 && len(names) > 0; names = names[1:] {
				q, found := tx.Queue([]byte(names[0].key))
				if work -= 1 + len(q.Groups); found {
					page = append(page, q)
				}
			}
		})
	}
	s.write(w, page)
}

func (s *survey) wants(key []byte, kind keyspace.Kind) bool {
	return (s.kind == keyspace.KindNone || s.kind == kind) && (s.pattern == nil || glob.MatchFold(s.pattern, key))
}

func (s *survey) visit(q *keyspace.Queue) {
	s.queues++
	s.groups += int64(len(q.Groups))
	t := &s.total
	t.Length, t.Waiting, t.Pending, t.Scheduled = t.Length+q.Length, t.Waiting+q.Waiting, t.Pending+q.Pending, t.Scheduled+q.Scheduled
	t.OldestMs = max(t.OldestMs, q.OldestMs)
	for i := range q.Groups {
		if g := &q.Groups[i]; g.Dead > 0 && !s.deadLetters[g.DeadLetter] {
			s.deadLetters[g.DeadLetter], t.Dead = true, t.Dead+g.Dead
		}
	}
	if r := (ranked{s.rank(q), q.Key}); s.worst == nil || r.compare(*s.worst) < 0 {
		s.best = append(s.best, r)
	}
}

func (s *survey) write(w *resp.Writer, page []keyspace.Queue) {
	f, t := beginFields(w), &s.total
	f.figures([]figure{{"count", s.queues}, {"groups", s.groups}, {"length", t.Length}, {"waiting", t.Waiting},
		{"pending", t.Pending}, {"scheduled", t.Scheduled}, {"dead", t.Dead}, {"oldest-ms", t.OldestMs}})
	f.add("databases").Array(len(s.databases))
	for _, db := range s.databases {
		w.Count(db)
	}
	f.add("queues").Array(len(page))
	for i := range page {
		writeQueue(w, &page[i], max(leastGroups, pageGroups/len(page)))
	}
	f.end()
}
