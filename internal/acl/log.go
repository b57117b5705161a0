package acl

import (
	"slices"
	"strings"
)

// LogEntry is a denial, or several alike that came close together.
type LogEntry struct {
	Denial
	// Context is toplevel, multi or lua.
	Context    string
	ClientInfo string
	ID, Count  int64
	// CreatedMs and UpdatedMs are Unix times.
	CreatedMs, UpdatedMs int64
}

// Log keeps the latest denials. The zero value is empty.
type Log struct {
	// Entries holds the newest first.
	Entries []LogEntry
	// Totals counts all denials.
	Totals map[Reason]int64
	nextID int64
}

// Add records a denial, keeping at most limit entries.
func (l *Log) Add(d Denial, context, clientInfo string, nowMs int64, limit int) {
	const groupMs, objectBytes = 60_000, 1024
	if l.Totals == nil {
		l.Totals = map[Reason]int64{}
	}
	l.Totals[d.Reason]++
	d.User, d.Object = strings.Clone(d.User[:min(len(d.User), objectBytes)]), strings.Clone(d.Object[:min(len(d.Object), objectBytes)])
	entry := LogEntry{Denial: d, Context: context, ID: l.nextID, CreatedMs: nowMs}
	if i := slices.IndexFunc(l.Entries, func(e LogEntry) bool {
		return e.Denial == d && e.Context == context && nowMs-e.UpdatedMs < groupMs
	}); i >= 0 {
		entry = l.Entries[i]
		l.Entries = slices.Delete(l.Entries, i, i+1)
	} else {
		l.nextID++
	}
	entry.Count, entry.UpdatedMs, entry.ClientInfo = entry.Count+1, nowMs, clientInfo
	l.Entries = slices.Insert(l.Entries, 0, entry)
	l.Entries = l.Entries[:min(len(l.Entries), limit)]
}
