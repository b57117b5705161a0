package transfer

import (
	"fmt"
	"strings"

	"github.com/millrace-mq/millrace/internal/ds/stream"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/rdb"
)

// Report says what another server will make of a [File].
type Report struct {
	Keys    int
	LoadsIn string
	// Dropped has a line for each key that loses something, and for the scripts.
	Dropped []string
}

func (f File) report(features rdb.Features) (r Report, err error) {
	tx := f.Snapshot.Tx
	r.LoadsIn = f.Dialect.Servers(features)
	if n := len(tx.MetaNames(metaScripts)); n > 0 {
		r.Dropped = append(r.Dropped, fmt.Sprintf("loaded scripts (%d), which clients load again after NOSCRIPT", n))
	}
	err = eachKey(tx, func(key []byte, info keyspace.KeyInfo) error {
		if r.Keys++; info.Kind != keyspace.KindStream {
			return nil
		}
		s, err := tx.Stream(key)
		if err != nil {
			return err
		}
		if lost := f.losses(s.View()); lost != nil {
			r.Dropped = append(r.Dropped, fmt.Sprintf("stream %q in database %d: %s", key, tx.DB(), strings.Join(lost, "; ")))
		}
		return nil
	})
	return r, err
}

func (f File) losses(s *stream.Stream) (lost []string) {
	note := func(applies bool, format string, args ...any) {
		if applies {
			lost = append(lost, fmt.Sprintf(format, args...))
		}
	}
	valkey := f.Dialect == rdb.Valkey
	note(s.ScheduledLen() > 0, "scheduled entries (%d, XSCHEDULE)", s.ScheduledLen())
	note(hasQueueSettings(s.Settings()), "its retention, backlog and capture settings (XCFGSET)")
	note(valkey && streamFeatures(s)&rdb.HasIDMP != 0, "its IDMP settings and remembered messages")
	for _, g := range s.Groups() {
		bodies := 0
		for range g.Bodies() {
			bodies++
		}
		note(*g.Policy() != stream.Policy{}, "the redelivery and dead-letter settings of group %q (XGROUP CONFIG)", g.Name())
		note(bodies > 0, "the fields that group %q keeps for redriven entries (%d)", g.Name(), bodies)
		note(valkey && g.ReleasedLen() > 0, "the release of entries in group %q (%d), which consumer %q now holds",
			g.Name(), g.ReleasedLen(), rdb.ReleasedConsumer)
	}
	return lost
}
