package stream

import (
	"bytes"
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/ds/stream"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

const (
	errIDNotAbove = resp.Error("ERR The ID specified in XADD is equal or smaller than the target stream top item")
	errIDZero     = resp.Error("ERR The ID specified in XADD must be greater than 0-0")
	errIDMPTwice  = resp.Error("ERR syntax error, IDMP/IDMPAUTO specified multiple times")
	errIDMPNeedID = resp.Error("ERR syntax error, IDMP/IDMPAUTO can be used only with auto-generated IDs")
)

type addRequest struct {
	trimOptions
	noCreate          bool
	producer, message []byte // message is nil for IDMPAUTO
	id                stream.ID
	hasMs, hasSeq     bool
	fields            [][]byte
}

func (a *addRequest) parse(tx *keyspace.Tx, args [][]byte) error {
	for len(args) > 0 && string(args[0]) != "*" {
		used, err := a.parseOption(args)
		if err != nil {
			return err
		}
		if used == 0 {
			if err := a.parseID(args[0]); err != nil {
				return err
			}
			if a.producer != nil && !tx.Mode.Imported {
				return errIDMPNeedID
			}
			break
		}
		args = args[used:]
	}
	if err := a.finish(tx); err != nil {
		return err
	}
	if len(args) < 3 || len(args)%2 == 0 {
		return command.ErrArity("xadd")
	}
	if a.hasSeq && a.id == (stream.ID{}) {
		return errIDZero
	}
	a.fields = args[1:]
	return nil
}

// parseOption returns how many arguments the option at the front has, or 0.
func (a *addRequest) parseOption(args [][]byte) (int, error) {
	switch {
	case command.Is(args[0], "nomkstream"):
		a.noCreate = true
		return 1, nil
	case command.Is(args[0], "idmpauto") && len(args) > 1:
		return 2, a.setProducer(args[1], "ERR syntax error, IDMPAUTO requires a non-empty producer ID")
	case command.Is(args[0], "idmp") && len(args) > 2:
		err := a.setProducer(args[1], "ERR syntax error, IDMP requires a non-empty producer ID")
		if a.message = args[2]; err == nil && len(a.message) == 0 {
			err = resp.Error("ERR syntax error, IDMP requires a non-empty idempotent ID")
		}
		return 3, err
	}
	return a.trimOptions.parseOption(args)
}

func (a *addRequest) setProducer(name []byte, ifEmpty resp.Error) error {
	switch {
	case a.producer != nil:
		return errIDMPTwice
	case len(name) == 0:
		return ifEmpty
	}
	a.producer = name
	return nil
}

func (a *addRequest) parseID(arg []byte) (err error) {
	ms, wild := bytes.CutSuffix(arg, []byte("-*"))
	if a.id, err = parseID(ms); err != nil || wild && bytes.IndexByte(ms, '-') >= 0 {
		return errInvalidID
	}
	a.hasMs, a.hasSeq = true, !wild
	return nil
}

// chooseID completes the request's ID.
func (a *addRequest) chooseID(s *keyspace.Stream) (stream.ID, error) {
	id, err := s.NextID()
	if err != nil || !a.hasMs {
		return id, err
	}
	var last stream.ID
	if s.Exists() {
		last = s.View().Counters().LastID
	}
	if id = a.id; !a.hasSeq && id.Ms == last.Ms {
		id.Seq = last.Seq + 1
	}
	if !last.Less(id) {
		return id, errIDNotAbove
	}
	return id, nil
}

func (f *family) xadd(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	var a addRequest
	if err := a.parse(tx, args[2:]); err != nil {
		return err
	}
	s, err := tx.Stream(args[1])
	if err != nil {
		return err
	}
	if !s.Exists() && a.noCreate {
		w.Null()
		return nil
	}
	if a.producer != nil && a.message == nil {
		a.message = fingerprint(a.fields)
	}
	if a.producer != nil && s.Exists() {
		// Redis logs a message that it added with its ID, and a repeat without.
		switch id, known := s.View().Recall(a.producer, a.message); {
		case a.hasMs && known:
			s.Forget(int64(id.Ms)) // as Redis must have, which it does not log
		case !a.hasMs && (known || tx.Mode.Imported):
			stats := s.View().IDMPStats()
			s.SetIDMPTotals(stats.Added, stats.Duplicates+1)
			f.out.id(w, id)
			return nil
		}
	}
	id, err := a.chooseID(&s)
	if err != nil {
		return err
	}
	s.Create()
	if err := s.CheckRoom(); err != nil {
		return err
	}
	if err := s.Add(id, a.fields, a.trim()); err != nil {
		return err
	}
	if a.producer != nil {
		s.Remember(a.producer, a.message, id)
	}
	f.out.id(w, id)
	return nil
}

// fingerprint is IDMPAUTO's name for a message, whatever the order of its
// fields. The pairs' hashes are summed, since XOR would cancel repeated ones.
func fingerprint(fields [][]byte) []byte {
	var hi, lo uint64
	for i := 0; i < len(fields); i += 2 {
		name := xxh3.Hash128(fields[i])
		pair := xxh3.Hash128Seed(fields[i+1], name.Lo)
		hi, lo = hi+(pair.Hi^name.Hi), lo+pair.Lo
	}
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(make([]byte, 0, 16), hi), lo)
}

func xidmprecord(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	producer, message := args[2], args[3]
	id, err := parseID(args[4])
	switch {
	case err != nil:
		return err
	case len(producer) == 0:
		return resp.Error("ERR producer ID must be non-empty")
	case len(message) == 0:
		return resp.Error("ERR idempotent ID must be non-empty")
	}
	s, err := existing(tx, args[1])
	if err != nil {
		return err
	}
	e, err := s.Get(id)
	switch known, repeated := s.View().Recall(producer, message); {
	case err != nil:
		return err
	case e.Pairs() == 0:
		return resp.Error("ERR No such message in stream")
	case !repeated:
		s.Remember(producer, message, id)
	case known != id:
		return resp.Error("ERR IID already exists for this producer with a different stream ID")
	}
	w.OK()
	return nil
}
