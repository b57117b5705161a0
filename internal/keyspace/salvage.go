package keyspace

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/ds/chunk"
	"github.com/millrace-mq/millrace/internal/effect"
	"github.com/millrace-mq/millrace/internal/vfs"
)

// Salvage rebuilds a keyspace from files that may be damaged.
//
// A piece that fails its checksum is replayed all the same, which names its keys
// and gives later effects something to apply to. But whatever it touched is in
// doubt, as is all that is made from that, and goes at the end.
type Salvage struct {
	Tx *Tx
	// Lost holds the chunks that cannot be read, or that only a damaged piece names.
	Lost map[*chunk.Chunk]bool
	// Applied counts the effects of each kind.
	Applied map[effect.Op]int
	// First and Last are the keys that the latest effects began and ended with.
	First, Last Name

	doubted map[Name]bool
	losses  []Loss
	damaged bool // the effects being replayed are
	named   int  // chunks, so far
}

// Name is a key, or some metadata, and its database.
type Name struct {
	DB  int
	Key string
}

func (n Name) String() string {
	if n.DB == metaDB {
		return fmt.Sprintf("the server's own record %q", n.Key)
	}
	return fmt.Sprintf("%q in database %d", n.Key, n.DB)
}

// NewSalvage starts with an empty keyspace, whose chunks are in cache.
func NewSalvage(cache *chunk.Cache) *Salvage {
	s := &Salvage{Tx: New(config.Default(), 0), Lost: map[*chunk.Chunk]bool{}, Applied: map[effect.Op]int{}, doubted: map[Name]bool{}}
	s.Tx.Mode = Mode{Write: true, NoTouch: true}
	s.Tx.SpillTo(cache)
	s.Tx.chunks.restored = func(c *chunk.Chunk) {
		if s.named++; s.damaged {
			s.Lost[c] = true
		} else {
			delete(s.Lost, c)
		}
	}
	return s
}

// Replay applies effects as far as the first that fails, whose key is then in doubt.
func (s *Salvage) Replay(effects []byte, sound bool) (err error) {
	tx := s.Tx
	var key []byte
	defer func() {
		// Replay may trust what has passed a checksum, and these bytes need not have.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", effect.ErrMalformed, cause)
		}
		if s.Last = (Name{tx.DB(), string(key)}); err != nil && key != nil {
			s.doubted[s.Last] = true
		}
		tx.Commit(nil)
		tx.measure()
	}()
	s.damaged = !sound
	var r effect.Reader
	for r.Reset(effects); r.More(); tx.journal.truncate(0) {
		op, first := r.Op(), key == nil
		next, err := s.apply(op, key, &r)
		if err != nil {
			return fmt.Errorf("effect %#x on key %.64q: %w", byte(op), key, err)
		}
		if key = next; first {
			s.First = Name{tx.DB(), string(key)}
		}
		s.Applied[op]++
	}
	return nil
}

func (s *Salvage) apply(op effect.Op, key []byte, r *effect.Reader) ([]byte, error) {
	tx, operands, named := s.Tx, *r, s.named
	if s.damaged && opMove <= op && op <= opNote {
		return nil, effect.ErrMalformed // no checkpoint has these, and they reach other keys
	}
	s.addDatabase(op, operands)
	next, err := tx.replayEffect(op, key, r)
	if _, unreadable := errors.AsType[*vfs.DamageError](err); unreadable && s.dropLost(Name{tx.DB(), string(key)}) {
		*r = operands
		next, err = tx.replayEffect(op, key, r)
	}
	switch {
	case err != nil || op == opKey:
	case !s.damaged:
		s.trace(op, key, operands)
	case op != opStreamSegment || s.named == named: // a sealed segment can go by itself
		s.doubted[Name{tx.DB(), string(key)}] = true
	}
	return next, err
}

// addDatabase makes room for the database that an effect names, since the
// settings that the folder was used with are not known.
func (s *Salvage) addDatabase(op effect.Op, operands effect.Reader) {
	tx, last := s.Tx, operands.Count()
	switch {
	case s.damaged:
		return
	case op == opMove, op == opCopy, op == opSwap:
		last++
	case op != opKey:
		return
	}
	for ; tx.Databases() < last; tx.Config.Databases++ {
		tx.dbs = append(tx.dbs, new(database))
	}
}

// trace follows doubt through a sound effect.
func (s *Salvage) trace(op effect.Op, key []byte, operands effect.Reader) {
	if len(s.doubted) == 0 {
		return
	}
	name := Name{s.Tx.DB(), string(key)}
	switch op {
	case opDelete, opStringSet:
		delete(s.doubted, name)
	case opFlush:
		maps.DeleteFunc(s.doubted, func(n Name, _ bool) bool { return n.DB == name.DB })
	case opMove, opCopy:
		if to := (Name{operands.Count(), string(operands.Bytes())}); !s.doubted[name] {
			delete(s.doubted, to)
		} else if s.doubted[to] = true; op == opMove && to != name {
			delete(s.doubted, name)
		}
	case opSwap:
		other, swapped := operands.Count(), map[Name]bool{}
		for n := range s.doubted {
			if n.DB == name.DB || n.DB == other {
				n.DB = name.DB + other - n.DB
			}
			swapped[n] = true
		}
		s.doubted = swapped
	case opStringCombine, opStringMergeSketches, opSetCombine, opZSetCombine, opZSetCopyRange:
		if slices.ContainsFunc(operands.List(), func(source []byte) bool { return s.doubted[Name{name.DB, string(source)}] }) {
			s.doubted[name] = true
		}
	}
}

// Finish removes all that is in doubt or in a lost chunk, and says what that was.
func (s *Salvage) Finish() []Loss {
	tx := s.Tx
	for name := range s.doubted {
		s.dropKey(name)
	}
	for selected, db := range tx.dbs {
		var holed []Name
		for r := range db.keys.All() {
			if v, ok := r.Ref.(chunked); ok && s.hasLost(v) {
				holed = append(holed, Name{selected - 1, string(r.Key)})
			}
		}
		for _, name := range holed {
			s.dropLost(name)
		}
	}
	tx.Commit(nil)
	tx.TakeEffects()
	slices.SortStableFunc(s.losses, func(a, b Loss) int { return cmp.Or(cmp.Compare(a.DB, b.DB), cmp.Compare(a.Key, b.Key)) })
	return s.losses
}

// Keys returns how many keys clients would see.
func (s *Salvage) Keys() int { return s.Tx.keyCount() - s.Tx.dbs[metaDB+1].keys.Len() }
