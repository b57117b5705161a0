package keyspace

import (
	"iter"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/millrace-mq/millrace/internal/ds/dict"
	"github.com/millrace-mq/millrace/internal/effect"
	"github.com/millrace-mq/millrace/internal/resp"
)

const (
	opSetAdd     = firstSetOp + iota // member
	opSetRemove                      // member
	opSetCombine                     // sources, algebra
)

// Up to these sizes Redis packs a set, which shows in two ways that programs
// rely on: one scan returns it whole, and integers come in ascending order.
const (
	smallSetMembers  = 128
	smallSetIntegers = 512
)

// element is an entry of a set or a hash.
type element = dict.Entry[struct{}]

type setValue struct {
	object
	members dict.Dict[struct{}]
	// ascending holds the members instead, for as long as they are a few integers.
	ascending []int64
}

func (v *setValue) kind() Kind { return KindSet }
func (v *setValue) bytes() int { return v.members.Bytes() + 8*cap(v.ascending) }

func (v *setValue) clone() value {
	return &setValue{members: *v.members.Clone(), ascending: slices.Clone(v.ascending)}
}

func (v *setValue) dump(d *dumper) error {
	for member := range (Set{v: v}).Members {
		if d.effect(opSetAdd).Bytes(member); d.err != nil {
			break
		}
	}
	return d.err
}

func (v *setValue) add(member []byte) bool {
	if v.members.Len() == 0 {
		n, isInteger := resp.ParseInt(member)
		i, found := slices.BinarySearch(v.ascending, n)
		switch {
		case isInteger && found:
			return false
		case isInteger && len(v.ascending) < smallSetIntegers:
			v.ascending = slices.Insert(v.ascending, i, n)
			return true
		}
		for integer := range inDecimal(v.ascending) {
			v.members.Put(integer, 0, 0, struct{}{})
		}
		v.ascending = nil
	}
	_, added := v.members.Put(member, 0, 0, struct{}{})
	return added
}

// position finds a member in v.ascending.
func (v *setValue) position(member []byte) (i int, found bool) {
	n, isInteger := resp.ParseInt(member)
	i, found = slices.BinarySearch(v.ascending, n)
	return i, found && isInteger
}

// remove takes out a member that is there.
func (v *setValue) remove(member []byte) {
	if len(v.ascending) == 0 {
		v.members.Delete(member)
		return
	}
	i, _ := v.position(member)
	v.ascending = slices.Delete(v.ascending, i, i+1)
}

// Set is the set at a key, for the length of a command. A missing key is an
// empty set.
type Set struct {
	key []byte
	v   *setValue // nil while empty
}

// Set returns the set at key.
func (tx *Tx) Set(key []byte) (Set, error) {
	v, err := open[*setValue](tx, key, KindSet)
	s := Set{key, v}
	tx.opened(key, s.Len())
	return s, err
}

// Len returns the number of members.
func (s Set) Len() int {
	if s.v == nil {
		return 0
	}
	return s.v.members.Len() + len(s.v.ascending)
}

// Has reports whether member is in s.
func (s Set) Has(member []byte) bool {
	if s.isAscending() {
		_, found := s.v.position(member)
		return found
	}
	return s.v != nil && s.v.members.Has(member)
}

// Members yields every member: ascending if they are a few integers, and
// otherwise, for a small set, as they were added.
func (s Set) Members(yield func(member []byte) bool) {
	if s.isAscending() {
		inDecimal(s.v.ascending)(yield)
	} else if s.v != nil {
		s.v.members.Keys(yield)
	}
}

func (s Set) isAscending() bool { return s.v != nil && len(s.v.ascending) > 0 }

func inDecimal(integers []int64) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		// Callers may hold on to what they are given, so each has its own bytes.
		digits := make([]byte, 0, 8*len(integers))
		for _, n := range integers {
			from := len(digits)
			if digits = strconv.AppendInt(digits, n, 10); !yield(slices.Clip(digits[from:])) {
				return
			}
		}
	}
}

// Scan visits about count members from cursor on, and returns the next cursor,
// 0 at the end.
func (s Set) Scan(cursor uint64, count int, visit func(member []byte)) uint64 {
	if s.Len() > smallSetMembers && !s.isAscending() {
		return s.v.members.Scan(cursor, count, func(e element) { visit(e.Key) })
	}
	for member := range s.Members {
		visit(member)
	}
	return 0
}

// Random returns any member of s, which must not be empty.
func (s Set) Random(r *rand.Rand) []byte {
	if s.isAscending() {
		return strconv.AppendInt(nil, s.v.ascending[r.IntN(s.Len())], 10)
	}
	return s.v.members.Random(r).Key
}

// Sample visits count different members, or all if there are no more.
func (s Set) Sample(r *rand.Rand, count int, visit func(member []byte)) {
	if s.isAscending() {
		dict.Sift(r, count, s.Len(), slices.Values(s.v.ascending), func(n int64) { visit(strconv.AppendInt(nil, n, 10)) })
	} else if s.v != nil {
		s.v.members.Sample(r, count, func(e element) { visit(e.Key) })
	}
}

type addedMember struct {
	set    *setValue
	member []byte
	// ascending is what the set held, if this member moved it into the table.
	ascending []int64
}

func (a addedMember) undo(*Tx) {
	if len(a.ascending) > 0 {
		a.set.members, a.set.ascending = dict.Dict[struct{}]{}, a.ascending
	} else {
		a.set.remove(a.member)
	}
}

// AddMembers adds to s, creating its key if need be, and returns how many
// members were new. They must not be views of s.
func (tx *Tx) AddMembers(s *Set, members ...[]byte) (added int) {
	if len(members) == 0 {
		return 0
	}
	created := s.v == nil
	if created {
		s.v = new(setValue)
		if _, isInteger := resp.ParseInt(members[0]); !isInteger {
			s.v.members.Reserve(len(members), totalLen(members))
		}
		tx.create(s.key, s.v)
	}
	for i, member := range members {
		if i%warmBatch == 0 {
			s.v.members.Warm(members[i:min(i+warmBatch, len(members))])
		}
		ascending := s.v.ascending
		if !s.v.add(member) {
			continue
		}
		added++
		tx.change(opSetAdd, s.key).Bytes(member)
		if !created && tx.undoable() {
			if s.isAscending() {
				ascending = nil
			}
			tx.memberUndo.push(tx, addedMember{s.v, tx.keep(member), ascending})
		}
	}
	return added
}

func totalLen(all [][]byte) (n int) {
	for _, b := range all {
		n += len(b)
	}
	return n
}

// RemoveMember removes member, which may be a view of s, and reports whether it
// was there. The key goes with the last member.
func (tx *Tx) RemoveMember(s *Set, member []byte) bool {
	if !s.Has(member) {
		return false
	}
	tx.change(opSetRemove, s.key).Bytes(member)
	if tx.undoable() {
		v, kept := s.v, tx.keep(member)
		tx.onUndo(func() { v.add(kept) })
	}
	if s.v.remove(member); s.Len() == 0 {
		tx.drop(s.key)
		s.v = nil
	}
	return true
}

func (tx *Tx) replaySet(op effect.Op, key []byte, r *effect.Reader) error {
	if op == opSetCombine {
		sources, a := r.List(), Algebra(r.Count())
		if len(sources) == 0 || a > Difference {
			return effect.ErrMalformed
		}
		_, err := tx.CombineSets(key, a, sources)
		return err
	}
	s, err := tx.Set(key)
	switch member := r.Bytes(); {
	case err != nil:
	case op == opSetAdd:
		tx.AddMembers(&s, member)
	case op == opSetRemove:
		tx.RemoveMember(&s, member)
	default:
		err = effect.ErrMalformed
	}
	return err
}
