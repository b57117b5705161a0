package metrics

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/millrace-mq/millrace/internal/resp"
)

// maxLabelBytes keeps a huge key from being repeated in each of its series.
const maxLabelBytes = 1024

func (s *scrape) queues() error {
	totals, err := s.survey()
	if err != nil {
		return err
	}
	var queues, streams, lists, groups []row
	var allQueues, allGroups int64
	for _, db := range totals {
		allQueues, allGroups = allQueues+db.number("count"), allGroups+db.number("groups")
		queues = appendRows(queues, db.Field("queues").Elems, "key", db.labels)
	}
	queues = s.worst(queues, "waiting")
	for _, q := range queues {
		if q.Field("type").Text == "list" {
			lists = append(lists, q)
		} else {
			streams, groups = append(streams, q), appendRows(groups, q.Field("groups").Elems, "name", q.labels)
		}
	}
	groups = s.worst(groups, "lag")

	omitted := describe("series_omitted", "Queues and groups that have no series of their own, because of metrics-max-queues.", "kind")
	s.emit(omitted, gauge, float64(allQueues-int64(len(queues))), "queue")
	s.emit(omitted, gauge, float64(allGroups-int64(len(groups))), "group")
	s.emitFields([]series{
		{"count", gauge, "queues", "Streams and lists."},
		{"waiting", gauge, "queues_waiting", "Messages in lists, and those that each stream's slowest group has yet to read."},
		{"pending", gauge, "queues_pending", "Entries delivered and not acknowledged, in all groups."},
		{"scheduled", gauge, "queues_scheduled", "Entries scheduled, in all streams."},
		{"dead", gauge, "queues_dead_letters", "Entries in all dead-letter streams."},
		{"oldest-ms", gauge, "queues_oldest_age_seconds", "Age of the oldest message that is waiting or pending anywhere."},
	}, []string{"db"}, totals)
	s.emitFields([]series{
		{"length", gauge, "list_length", "Elements in the list."},
		{"oldest-ms", gauge, "list_oldest_age_seconds", "How long the list's oldest element has waited, at least."},
	}, []string{"db", "list"}, lists)
	s.emitFields([]series{
		{"length", gauge, "stream_length", "Entries in the stream."},
		{"scheduled", gauge, "stream_scheduled", "Entries scheduled for the stream."},
		{"first-ms", gauge, "stream_oldest_age_seconds", "Age of the stream's first entry."},
		{"in", counter, "stream_added_total", "Entries ever added to the stream."},
	}, []string{"db", "stream"}, streams)
	s.emitFields([]series{
		{"lag", gauge, "group_lag", "Entries that the group has yet to read."},
		{"pending", gauge, "group_pending", "Entries delivered to the group and not acknowledged."},
		{"consumers", gauge, "group_consumers", "Consumers in the group."},
		{"oldest-ms", gauge, "group_oldest_age_seconds", "Age of the group's oldest entry that is unread or pending."},
		{"redelivered", counter, "group_redeliveries_total", "Pending entries of the group that were delivered again or claimed."},
		{"dead-lettered", counter, "group_dead_lettered_total", "Entries that the group gave up on."},
		{"dead", gauge, "group_dead_letters", "Entries in the group's dead-letter stream."},
	}, []string{"db", "stream", "group"}, groups)
	return nil
}

// survey lists the queues of database 0, and of each other that has some.
func (s *scrape) survey() ([]row, error) {
	list := []string{"QUEUES", "LIST", "SORTBY", "backlog", "LIMIT", "0", strconv.Itoa(s.maxQueues)}
	first, err := s.conn.Do(list...)
	if err != nil {
		return nil, err
	}
	totals := []row{{first, []string{"0"}}}
	for _, db := range first.Field("databases").Elems {
		if db.Text == "0" {
			continue
		}
		if _, err := s.conn.Do("SELECT", db.Text); err != nil {
			continue // the user is kept to other databases
		}
		reply, err := s.conn.Do(list...)
		if err != nil {
			return nil, err
		}
		totals = append(totals, row{reply, []string{db.Text}})
	}
	return totals, nil
}

// appendRows labels each reply with its name, after its parent's labels.
func appendRows(rows []row, replies []resp.Reply, nameField string, parent []string) []row {
	for _, r := range replies {
		if name := r.Field(nameField).Text; len(name) <= maxLabelBytes {
			rows = append(rows, row{r, append(slices.Clip(parent), label(name))})
		}
	}
	return rows
}

// worst keeps the rows that have the largest backlog.
func (s *scrape) worst(rows []row, waitingField string) []row {
	if len(rows) <= s.maxQueues {
		return rows
	}
	backlog := func(r row) int64 { return r.number(waitingField) + r.number("pending") + r.number("dead") }
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(backlog(b), backlog(a)) })
	return rows[:s.maxQueues]
}
