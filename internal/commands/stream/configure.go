package stream

import (
	"math"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/ds/stream"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

func streamSettings(c *stream.Settings) []setting {
	return []setting{
		retain(&c.RetainUnacked),
		number("maxage", &c.MaxAgeMs, stream.MaxMs),
		number("maxbytes", &c.MaxBytes, math.MaxInt64),
		number("maxbacklog", &c.MaxBacklog, math.MaxInt64),
		text("capture", &c.Capture),
		idmpSetting("idmp-duration", &c.IDMPSeconds, stream.MaxIDMPSeconds, "seconds"),
		idmpSetting("idmp-maxsize", &c.IDMPMaxSize, stream.MaxIDMPSize, "entries"),
	}
}

func retain(unacked *bool) setting {
	return setting{name: "retain", parse: func(option string, value []byte) error {
		if *unacked = command.Is(value, "unacked"); !*unacked && !command.Is(value, "all") {
			return resp.Errorf("ERR %s must be ALL or UNACKED", option)
		}
		return nil
	}, write: func(w *resp.Writer) {
		if *unacked {
			w.BulkString("unacked")
		} else {
			w.BulkString("all")
		}
	}}
}

// idmpSetting is one of Redis's own, with its errors.
func idmpSetting(name string, field *int64, highest int64, unit string) setting {
	s := number(name, field, highest)
	s.redis = true
	s.parse = func(option string, value []byte) (err error) {
		if *field, err = command.Int(value); err == nil && (*field < 1 || *field > highest) {
			err = resp.Errorf("ERR %s must be between 1 and %d %s", option, highest, unit)
		}
		return err
	}
	return s
}

func xcfgset(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	s, err := existing(tx, args[1])
	if err != nil {
		return err
	}
	if len(args) == 2 {
		return resp.Error("ERR At least one parameter must be specified")
	}
	c := *s.View().Settings()
	if err := parseSettings(streamSettings(&c), args[2:]); err != nil {
		return err
	}
	// Configure checks only a changed pattern, so that other settings need no such right.
	for i := 2; i < len(args) && err == nil; i += 2 {
		if command.Is(args[i], "capture") {
			err = tx.CheckCapture(c.Capture)
		}
	}
	if err != nil {
		return err
	}
	w.OK()
	return s.Configure(c)
}

func xcfgget(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	s, err := existing(tx, args[1])
	if err == nil {
		writeSettings(w, streamSettings(s.View().Settings()))
	}
	return err
}

func xsetid(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	to := stream.Counters{Added: -1}
	var err error
	to.LastID, err = parseID(args[2])
	for rest := args[3:]; len(rest) > 0 && err == nil; rest = rest[2:] {
		switch {
		case len(rest) > 1 && command.Is(rest[0], "entriesadded"):
			to.Added, err = parseAtLeast(rest[1], 0, "ERR entries_added must be positive")
		case len(rest) > 1 && command.Is(rest[0], "maxdeletedid"):
			if to.MaxDeletedID, err = parseID(rest[1]); err == nil && to.LastID.Less(to.MaxDeletedID) {
				err = resp.Error("ERR The ID specified in XSETID is smaller than the provided max_deleted_entry_id")
			}
		default:
			return command.ErrSyntax
		}
	}
	if err != nil {
		return err
	}
	s, err := existing(tx, args[1])
	if err != nil {
		return err
	}
	from := s.View().Counters()
	switch {
	case to.LastID.Less(from.MaxDeletedID):
		return resp.Error("ERR The ID specified in XSETID is smaller than current max_deleted_entry_id")
	case to.LastID.Less(s.View().TopID()):
		return resp.Error("ERR The ID specified in XSETID is smaller than the target stream top item")
	case to.Added < 0:
		to.Added = from.Added
	case to.Added < int64(s.View().Len()):
		return resp.Error("ERR The entries_added specified in XSETID is smaller than the target stream length")
	}
	if to.MaxDeletedID == (stream.ID{}) {
		to.MaxDeletedID = from.MaxDeletedID
	}
	s.SetCounters(to)
	tx.Notify(config.EventStream, "xsetid", args[1])
	w.OK()
	return nil
}
