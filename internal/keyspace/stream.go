package keyspace

import (
	"errors"

	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/ds/stream"
	"github.com/millrace-mq/millrace/internal/resp"
)

// Errors of adding to a stream.
const (
	ErrStreamExhausted = resp.Error("ERR The stream has exhausted the last possible ID, unable to add more items")
	ErrStreamFull      = resp.Error("FULL the stream's slowest group has reached MAXBACKLOG")
)

type streamValue struct {
	object
	listed
	data   *stream.Stream
	timers streamTimers
}

func (v *streamValue) kind() Kind { return KindStream }
func (v *streamValue) bytes() int { return v.data.Footprint() }

func (v *streamValue) clone() value {
	return &streamValue{listed: v.listed, data: v.data.Clone(), timers: v.timers}
}

// Stream is a key opened as a stream, for the length of one command. It keeps
// the chunks that it has read, so that changes to those entries cannot fail.
type Stream struct {
	tx    *Tx
	key   []byte
	value *streamValue
	data  *stream.Stream // nil if the key is missing
	op    stream.Op
}

// undoSteps lets a data structure record undo in a Tx.
type undoSteps Tx

func (u *undoSteps) Push(step func()) { (*Tx)(u).onUndo(step) }

// Stream opens the stream at key, which may be missing.
func (tx *Tx) Stream(key []byte) (s Stream, err error) {
	err = s.open(tx, key)
	return s, err
}

// ReadStream is Stream for a consumer's command, which counts as a read too.
func (tx *Tx) ReadStream(key []byte) (s Stream, err error) {
	if err = s.open(tx, key); tx.Mode.Write {
		tx.CountRead(key, err != nil || s.Exists())
	}
	return s, err
}

func (s *Stream) open(tx *Tx, key []byte) error {
	v, err := open[*streamValue](tx, key, KindStream)
	s.attach(tx, key, v)
	return err
}

// ownStream opens a stream for a change that no client asked for by its key.
func (tx *Tx) ownStream(key []byte) (Stream, error) {
	r := tx.peek(key)
	v, ok := r.Ref.(*streamValue)
	if ok {
		v = own(tx, key, v)
	} else if r.Value != nil {
		return Stream{}, ErrWrongType
	}
	return tx.streamOf(key, v), nil
}

func (tx *Tx) streamOf(key []byte, v *streamValue) (s Stream) {
	s.attach(tx, key, v)
	return s
}

func (s *Stream) attach(tx *Tx, key []byte, v *streamValue) {
	s.tx, s.key, s.value = tx, key, v
	var sealedBytes int64
	if v != nil {
		s.data, sealedBytes = v.data, v.data.SealedBytes()
	}
	s.op.Loader, s.op.ChunkBytes, s.op.NodeEntries = tx.loader(), tx.chunkBytes(sealedBytes), tx.Config.StreamNodeEntries
	if s.op.MaxHeldBytes = tx.MaxHeldBytes(); tx.undoable() {
		s.op.Undo = (*undoSteps)(tx)
	}
}

// Exists reports whether there is a stream. The other methods, but for Create,
// NextID and Group, need one.
func (s *Stream) Exists() bool { return s.data != nil }

// View returns the stream for reading: only methods that take no stream.Op.
func (s *Stream) View() *stream.Stream { return s.data }

// Nodes returns about how many nodes Redis would keep the entries in.
func (s *Stream) Nodes() int { return s.data.Nodes(&s.op) }

// Create makes the stream, empty, if it is missing.
func (s *Stream) Create() {
	if !s.Exists() {
		s.create(stream.Settings{IDMPSeconds: int64(s.tx.Config.IdmpDurationSeconds), IDMPMaxSize: int64(s.tx.Config.IdmpMaxSize)})
	}
}

func (s *Stream) create(settings stream.Settings) {
	s.data = stream.New(settings)
	s.value = &streamValue{data: s.data, timers: streamTimers{watchedMs: s.tx.nowMs}}
	s.tx.create(s.key, s.value)
	putSettings(s.tx.change(opStreamSettings, s.key), &settings)
}

// Configure replaces the stream's settings.
func (s *Stream) Configure(to stream.Settings) error {
	if to.Capture != s.data.Settings().Capture {
		if err := s.tx.CheckCapture(to.Capture); err != nil {
			return err
		}
	}
	s.configure(to)
	s.sweep()
	return nil
}

func (s *Stream) configure(to stream.Settings) {
	s.tx.setCapture(s.key, to.Capture)
	s.data.Configure(&s.op, to)
	putSettings(s.tx.log(opStreamSettings, s.key), &to)
}

// SetCounters replaces the stream's counters, which must cover its entries.
func (s *Stream) SetCounters(c stream.Counters) {
	s.data.SetCounters(&s.op, c)
	putCounters(s.tx.log(opStreamCounters, s.key), c)
}

// Range appends to dst up to limit entries from from to to, inclusive.
func (s *Stream) Range(dst []stream.Entry, from, to stream.ID, limit int) ([]stream.Entry, error) {
	return s.data.Range(&s.op, dst, from, to, limit)
}

// Each visits up to limit entries from from to to, inclusive, until visit
// returns false. However many there are, it holds few in memory.
func (s *Stream) Each(from, to stream.ID, reverse bool, limit int, visit func(*stream.Entry) bool) error {
	const pageEntries, pageBytes = 256, 4 << 20
	page := &s.tx.streamState().page
	entries := *page
	*page = nil // visit may call Each
	defer func() { *page = emptied(entries) }()
	for more := true; more && limit > 0; limit -= len(entries) {
		op := stream.Op{Loader: s.op.Loader, MaxHeldBytes: pageBytes}
		clear(entries)
		var err error
		if reverse {
			entries, err = s.data.ReverseRange(&op, entries[:0], from, to, min(limit, pageEntries))
		} else {
			entries, err = s.data.Range(&op, entries[:0], from, to, min(limit, pageEntries))
		}
		if err != nil && !errors.Is(err, stream.ErrLaden) {
			return err
		}
		for i := range entries {
			if !visit(&entries[i]) {
				return nil
			}
		}
		switch {
		case len(entries) < pageEntries && err == nil:
			more = false
		case reverse:
			to, more = entries[len(entries)-1].ID.Prev()
		default:
			from, more = entries[len(entries)-1].ID.Next()
		}
	}
	return nil
}

// Get returns an entry. It has no fields if there is none.
func (s *Stream) Get(id stream.ID) (stream.Entry, error) { return s.data.Get(&s.op, id) }

// Pin loads the entries with these IDs, so that nothing done to them can fail.
func (s *Stream) Pin(ids []stream.ID) error { return s.data.Pin(&s.op, ids) }

// Unpin lets go of all that has been loaded.
func (s *Stream) Unpin() { s.op.Release() }

// NextID returns the ID that the clock gives the next entry.
func (s *Stream) NextID() (stream.ID, error) {
	var last stream.ID
	if s.Exists() {
		last = s.data.Counters().LastID
	}
	if nowMs := uint64(s.tx.nowMs); last.Ms < nowMs {
		return stream.ID{Ms: nowMs}, nil
	}
	next, ok := last.Next()
	if !ok {
		return last, ErrStreamExhausted
	}
	return next, nil
}

// CheckRoom returns ErrStreamFull if back-pressure refuses another entry.
func (s *Stream) CheckRoom() error {
	full, err := s.data.Full(&s.op)
	if full {
		return ErrStreamFull
	}
	return err
}

// Append adds an entry, whose ID must be above the last. It neither notifies
// nor applies retention, so it suits loading a stream.
func (s *Stream) Append(id stream.ID, fields [][]byte) {
	s.data.Append(&s.op, id, fields)
	s.op.Release()
	putID(s.tx.change(opStreamAdd, s.key), id).List(fields)
}

// Add adds an entry as XADD does, then trims if trim is not nil.
func (s *Stream) Add(id stream.ID, fields [][]byte, trim *stream.Trim) error {
	if trim == nil {
		s.Append(id, fields)
		s.added()
		return nil
	}
	removal, err := s.data.AppendForTrim(&s.op, id, fields, trim)
	if err != nil {
		return err
	}
	putID(s.tx.change(opStreamAdd, s.key), id).List(fields)
	s.tx.countIn(1)
	s.tx.Notify(config.EventStream, "xadd", s.key)
	_, _ = s.trim(trim, &removal) // only a later step can fail, and the entry stands
	s.sweep()
	return nil
}

func (s *Stream) added() {
	s.tx.countIn(1)
	s.tx.Notify(config.EventStream, "xadd", s.key)
	if c := s.data.Settings(); c.MaxAgeMs > 0 || c.MaxBytes > 0 {
		s.sweep()
	}
}

// Trim trims the stream and returns the number of entries removed.
func (s *Stream) Trim(t *stream.Trim) (int, error) {
	removal, err := s.data.PlanTrim(&s.op, t)
	if err != nil {
		return 0, err
	}
	return s.trim(t, &removal)
}

func (s *Stream) trim(t *stream.Trim, removal *stream.Removal) (int, error) {
	n, err := s.remove(removal)
	if err == nil && removal.Rest != (stream.ID{}) {
		s.tx.withoutParking(func() { n, err = s.trimRest(*t, removal.Rest, n) })
	}
	if n > 0 {
		s.tx.Notify(config.EventStream, "xtrim", s.key)
	}
	if err != nil || t.Refs != stream.DeleteRefs || n == 0 && !t.ByID {
		return n, err
	}
	// The trimmed range includes the IDs of entries deleted earlier.
	through := s.data.Counters().LastID
	if s.data.Len() > 0 {
		through, _ = s.data.FirstID().Prev()
	}
	for _, g := range s.data.Groups() {
		var ids []stream.ID
		for p := range g.Pending(stream.Query{}) {
			if through.Less(p.ID) || t.ByID && !p.ID.Less(t.MinID) {
				break
			}
			if _, kept := g.Body(p.ID); !kept {
				ids = append(ids, p.ID)
			}
		}
		s.ack(g, ids)
	}
	return n, nil
}

// trimRest goes on with a trim that has removed n entries, a step at a time,
// and returns the total. It fails only if it has removed nothing.
func (s *Stream) trimRest(t stream.Trim, from stream.ID, n int) (int, error) {
	for limit := t.Limit; from != (stream.ID{}) && (limit == 0 || n < limit); {
		s.op.Release()
		t.From, t.Limit = from, max(limit-n, 0)
		removal, err := s.data.PlanTrim(&s.op, &t)
		if err != nil && n == 0 {
			return 0, err
		} else if err != nil {
			break // the next trim meets the error
		}
		removed, _ := s.remove(&removal) // pinned
		n, from = n+removed, removal.Rest
	}
	return n, nil
}

func (s *Stream) remove(r *stream.Removal) (int, error) {
	if r.Empty() {
		return 0, nil
	}
	n, err := s.data.Remove(&s.op, r)
	if n > 0 {
		putIDs(putID(s.tx.change(opStreamRemove, s.key), r.Through), r.IDs)
	}
	return n, err
}

func (s *Stream) removeAndNotify(r *stream.Removal) (int, error) {
	n, err := s.remove(r)
	if n > 0 {
		s.tx.Notify(config.EventStream, "xtrim", s.key)
	}
	return n, err
}

// Delete removes entries as XDEL does. It returns those that were there, in
// the memory of ids.
func (s *Stream) Delete(ids []stream.ID) ([]stream.ID, error) {
	if err := s.Pin(ids); err != nil {
		return nil, err
	}
	deleted := ids[:0]
	for _, id := range ids {
		if ok, _ := s.data.Delete(&s.op, id); ok { // pinned
			deleted = append(deleted, id)
		}
	}
	if len(deleted) > 0 {
		putIDs(s.tx.change(opStreamDelete, s.key), deleted)
		s.tx.Notify(config.EventStream, "xdel", s.key)
	}
	return deleted, nil
}

// Remember records a producer's message, which must be new, for IDMP.
func (s *Stream) Remember(producer, message []byte, id stream.ID) {
	s.data.Remember(&s.op, producer, message, id)
	putID(s.tx.log(opStreamRemember, s.key).Bytes(producer).Bytes(message), id)
	s.armForget()
}

// SetIDMPTotals sets how many messages were ever remembered and dropped.
func (s *Stream) SetIDMPTotals(added, duplicates int64) {
	s.data.SetIDMPTotals(&s.op, added, duplicates)
	s.tx.log(opStreamIDMPTotals, s.key).Int(added).Int(duplicates)
}

// Schedule stores an entry to be added at a Unix time, replacing any of that name.
func (s *Stream) Schedule(name []byte, dueMs int64, fields [][]byte) {
	s.data.Schedule(&s.op, name, dueMs, fields)
	s.tx.change(opStreamSchedule, s.key).Bytes(name).Int(dueMs).List(fields)
	s.arm(dueMs)
}

// Unschedule cancels a scheduled entry and reports whether there was one.
func (s *Stream) Unschedule(name []byte) bool {
	_, ok := s.data.Unschedule(&s.op, name)
	if ok {
		s.tx.change(opStreamUnschedule, s.key).Bytes(name)
	}
	return ok
}
