package stream

import (
	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/ds/stream"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

const errGroupNeedsKey = resp.Error("ERR The XGROUP subcommand requires the key to exist. " +
	"Note that for CREATE you may want to use the MKSTREAM option to create an empty stream automatically.")

// openManaged opens the stream and group that an XGROUP subcommand names.
func openManaged(tx *keyspace.Tx, args [][]byte) (keyspace.Stream, *stream.Group, error) {
	s, err := tx.Stream(args[2])
	g := s.Group(args[3])
	switch {
	case err != nil:
	case !s.Exists():
		err = errGroupNeedsKey
	case g == nil:
		err = errNoGroup(args[2], args[3])
	}
	return s, g, err
}

// placement is where XGROUP CREATE or SETID puts a group.
type placement struct {
	makeStream  bool
	entriesRead int64
}

func parsePlacement(args [][]byte, creating bool) (p placement, err error) {
	p.entriesRead = stream.UnknownRead
	for rest := args[5:]; len(rest) > 0 && err == nil; rest = rest[1:] {
		switch {
		case creating && command.Is(rest[0], "mkstream"):
			p.makeStream = true
		case command.Is(rest[0], "entriesread") && len(rest) > 1:
			rest = rest[1:]
			p.entriesRead, err = parseAtLeast(rest[0], stream.UnknownRead, "ERR value for ENTRIESREAD must be positive or -1")
		default:
			err = errSubcommandSyntax("XGROUP", args)
		}
	}
	return p, err
}

func (p placement) apply(s *keyspace.Stream, group []byte, id stream.ID, atEnd bool) {
	counters := s.View().Counters()
	if atEnd {
		id = counters.LastID
	}
	s.PlaceGroup(group, id, min(p.entriesRead, counters.Added))
}

func xgroupCreate(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	p, err := parsePlacement(args, true)
	if err != nil {
		return err
	}
	s, err := tx.Stream(args[2])
	id, idErr := parseID(args[4])
	atEnd := string(args[4]) == "$"
	switch {
	case err != nil:
		return err
	case !s.Exists() && !p.makeStream:
		return errGroupNeedsKey
	case len(args) > 8:
		return errSubcommandSyntax("XGROUP", args)
	case idErr != nil && !atEnd:
		return idErr
	case s.Group(args[3]) != nil:
		return resp.Error("BUSYGROUP Consumer Group name already exists")
	}
	s.Create()
	p.apply(&s, args[3], id, atEnd)
	tx.Notify(config.EventStream, "xgroup-create", args[2])
	w.OK()
	return nil
}

func xgroupSetID(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	p, err := parsePlacement(args, false)
	if err != nil {
		return err
	}
	s, _, err := openManaged(tx, args)
	id, idErr := parseBound(args[4], 0)
	atEnd := string(args[4]) == "$"
	switch {
	case err != nil:
		return err
	case len(args) > 7:
		return errSubcommandSyntax("XGROUP", args)
	case idErr != nil && !atEnd:
		return idErr
	}
	p.apply(&s, args[3], id, atEnd)
	tx.Notify(config.EventStream, "xgroup-setid", args[2])
	w.OK()
	return nil
}

func xgroupDestroy(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	s, g, err := openManaged(tx, args)
	if !s.Exists() {
		return err
	}
	if g != nil {
		s.DestroyGroup(g)
		tx.Notify(config.EventStream, "xgroup-destroy", args[2])
	}
	w.Flag(g != nil)
	return nil
}

func xgroupCreateConsumer(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	s, g, err := openManaged(tx, args)
	if err != nil {
		return err
	}
	missing := g.Consumer(args[4]) == nil
	if missing {
		s.Greet(g, args[4])
	}
	w.Flag(missing)
	return nil
}

func xgroupDelConsumer(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	s, g, err := openManaged(tx, args)
	if err != nil {
		return err
	}
	held := 0
	if c := g.Consumer(args[4]); c != nil {
		held = c.PendingLen()
		s.DeleteConsumer(g, c)
	}
	w.Count(held)
	return nil
}
