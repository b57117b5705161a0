package keyspace

import (
	"bytes"
	"fmt"

	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/effect"
)

// An op's top three bits are the [Kind] that it applies to, so each kind
// numbers its own from its first.
const (
	opKindShift   = 5
	firstStringOp = effect.Op(KindString) << opKindShift
	firstListOp   = effect.Op(KindList) << opKindShift
	firstSetOp    = effect.Op(KindSet) << opKindShift
	firstHashOp   = effect.Op(KindHash) << opKindShift
	firstZSetOp   = effect.Op(KindZSet) << opKindShift
	firstStreamOp = effect.Op(KindStream) << opKindShift
)

const (
	opKey      effect.Op = iota // database + 1, key: what the effects after it apply to
	opDelete                    //
	opDeadline                  // deadline
	opMove                      // database, key
	opCopy                      // database, key
	opFlush                     //
	opSwap                      // database
	opNote                      // kind, database, key or channel, event, message, fields
)

// A journal writes effects, naming a key only when it differs from the last.
type journal struct {
	effect.Writer
	named          bool
	selected       int
	keyFrom, keyTo int // where the last key named is in Buf
}

func (j *journal) begin(op effect.Op, selected int, key []byte) *effect.Writer {
	if !j.named || selected != j.selected || !bytes.Equal(key, j.Buf[j.keyFrom:j.keyTo]) {
		j.Op(opKey).Count(selected).Bytes(key)
		j.named, j.selected, j.keyFrom, j.keyTo = true, selected, len(j.Buf)-len(key), len(j.Buf)
	}
	return j.Op(op)
}

func (j *journal) truncate(n int) { j.Buf, j.named = j.Buf[:n], false }

// log starts an effect on key that WATCH and tracking do not count as a change
// of the key, such as a delivery to a consumer group.
func (tx *Tx) log(op effect.Op, key []byte) *effect.Writer {
	tx.Stats.Changes++
	return tx.journal.begin(op, tx.selected, key)
}

// change starts an effect on key, and notes that the key has changed and may
// now serve a blocked client.
func (tx *Tx) change(op effect.Op, key []byte) *effect.Writer {
	tx.noteChanged(key)
	return tx.log(op, key)
}

// keptEffectBytes bounds what one huge transaction leaves allocated.
const keptEffectBytes = 4 << 20

// TakeEffects returns the effects of the transactions committed since the last
// call. They are valid until the next change.
func (tx *Tx) TakeEffects() []byte {
	effects := tx.journal.Buf
	if tx.journal.truncate(0); cap(effects) > keptEffectBytes {
		tx.journal.Buf = nil
	}
	return effects
}

// Replay applies effects from the log or a checkpoint, through the methods that
// made them. Those trust their callers, so effects that no server wrote can break
// an invariant. That too is an error, after which tx must not be used.
func (tx *Tx) Replay(effects []byte) (failure error) {
	defer func() {
		if cause := recover(); cause != nil {
			failure = fmt.Errorf("%w: %v", effect.ErrMalformed, cause)
		}
	}()
	defer func(mode Mode, events config.Events, nowMs int64, db int) {
		tx.Mode, tx.Interest.Events, tx.nowMs = mode, events, nowMs
		tx.Select(db)
	}(tx.Mode, tx.Interest.Events, tx.nowMs, tx.DB())
	tx.Mode, tx.Interest.Events, tx.nowMs = Mode{Write: true, NoTouch: true}, 0, 0

	defer tx.measure()

	var r effect.Reader
	var key []byte
	for r.Reset(effects); r.More(); tx.journal.truncate(0) {
		op := r.Op()
		var err error
		if key, err = tx.replayEffect(op, key, &r); err != nil {
			return fmt.Errorf("effect %#x on key %.64q: %w", byte(op), key, err)
		}
	}
	return nil
}

// replayEffect returns the key that the next effect applies to.
func (tx *Tx) replayEffect(op effect.Op, key []byte, r *effect.Reader) (_ []byte, err error) {
	switch Kind(op >> opKindShift) {
	case KindNone:
		key, err = tx.replayKey(op, key, r)
	case KindString:
		err = tx.replayString(op, key, r)
	case KindList:
		err = tx.replayList(op, key, r)
	case KindSet:
		err = tx.replaySet(op, key, r)
	case KindHash:
		err = tx.replayHash(op, key, r)
	case KindZSet:
		err = tx.replayZSet(op, key, r)
	case KindStream:
		err = tx.replayStream(op, key, r)
	default:
		err = effect.ErrMalformed
	}
	if err == nil {
		err = r.Err()
	}
	return key, err
}

func (tx *Tx) replayKey(op effect.Op, key []byte, r *effect.Reader) ([]byte, error) {
	db := 0
	switch op {
	case opKey:
		db = r.Count() - 1
	case opMove, opCopy, opSwap:
		db = r.Count()
	}
	if db >= tx.Databases() {
		return key, fmt.Errorf("the data uses database %d: raise the setting databases", db)
	}
	switch op {
	case opKey:
		tx.Select(db)
		return r.Bytes(), nil
	case opDelete:
		tx.Delete(key)
	case opDeadline:
		tx.SetDeadline(key, r.Int())
	case opMove:
		return key, tx.Move(key, db, r.Bytes())
	case opCopy:
		return key, tx.Copy(key, db, r.Bytes())
	case opFlush:
		tx.Flush()
	case opSwap:
		tx.Swap(db)
	case opNote:
		return key, tx.replayNote(r)
	default:
		return key, effect.ErrMalformed
	}
	return key, nil
}

// readSize reads how many things of so many bytes an effect asks for, without
// holding them. More than could ever be in memory ends the Replay.
func (tx *Tx) readSize(r *effect.Reader, eachBytes int64) int {
	const plausible = 1 << 16
	n := r.Count()
	if n > plausible && int64(n) > tx.Config.Ceiling()/eachBytes {
		panic("it needs more memory than the process has")
	}
	return n
}
