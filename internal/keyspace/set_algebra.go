package keyspace

import (
	"cmp"
	"iter"
	"slices"

	"github.com/millrace-mq/millrace/internal/resp"
)

// Sets returns the sets at keys, to be read.
func (tx *Tx) Sets(keys [][]byte) (sets []Set, err error) {
	sets = make([]Set, len(keys))
	for i, key := range keys {
		if tx.AsReader(func() { sets[i], err = tx.Set(key) }); err != nil {
			return nil, err
		}
	}
	return sets, nil
}

// Of yields the members that a makes of sets, which it may reorder.
func (a Algebra) Of(sets []Set) iter.Seq[[]byte] {
	switch a {
	case Union:
		return union(sets).Members
	case Intersection:
		slices.SortStableFunc(sets, bySize)
		return sets[0].filter(sets[1:], true)
	}
	return difference(sets)
}

// CombineSets stores at key, in place of whatever is there, what a makes of the
// sets at sources. It returns its size; if that is 0 it stores nothing.
func (tx *Tx) CombineSets(key []byte, a Algebra, sources [][]byte) (int, error) {
	sets, err := tx.Sets(sources)
	if err != nil {
		return 0, err
	}
	var result Set
	switch {
	case a == Union:
		result = union(sets)
	case allAscending(sets):
		result.v = &setValue{ascending: sets[0].filterIntegers(sets[1:], a == Intersection)}
	default:
		result = collectSet(a.Of(sets))
	}
	if result.Len() > 0 {
		members := a.members(len(sets), func(i int) int { return sets[i].Len() })
		tx.storeDerived(opSetCombine, key, sources, members, result.v).Count(int(a))
	}
	return result.Len(), nil
}

// collectSet returns a set, under no key, of members that are distinct.
func collectSet(members iter.Seq[[]byte]) Set {
	var all [][]byte
	for member := range members {
		if len(all) == cap(all) { // append would grow a large result slowly
			all = slices.Grow(all, max(len(all), 64))
		}
		all = append(all, member)
	}
	v := new(setValue)
	if len(all) > smallSetIntegers || slices.ContainsFunc(all, notInteger) {
		v.members.Expect(len(all), totalLen(all))
	}
	for batch := range slices.Chunk(all, warmBatch) {
		v.addBatch(batch)
	}
	return Set{v: v}
}

// union returns a set, under no key, of the members that are in any of sets.
func union(sets []Set) Set {
	largest := slices.MaxFunc(sets, bySize)
	if largest.v == nil {
		return Set{}
	}
	v := largest.v.clone().(*setValue)
	for _, s := range sets {
		if s.v != largest.v {
			v.addAll(s.Members)
		}
	}
	return Set{v: v}
}

func difference(sets []Set) iter.Seq[[]byte] {
	// Against many small sets, merging them is less work than asking each.
	const insertCost = 4 // in lookups
	first, others, total := sets[0], sets[1:], 0
	for _, s := range others {
		total += s.Len()
	}
	if first.Len()*(len(others)-1) > insertCost*total {
		others = []Set{union(others)}
	}
	return first.filter(others, false)
}

func allAscending(sets []Set) bool {
	return !slices.ContainsFunc(sets, func(s Set) bool { return !s.isAscending() })
}

func notInteger(member []byte) bool {
	_, ok := resp.ParseInt(member)
	return !ok
}

func bySize(a, b Set) int { return cmp.Compare(a.Len(), b.Len()) }

// filter yields the members of s that are in all of the others, or in none.
func (s Set) filter(others []Set, inAll bool) iter.Seq[[]byte] {
	if s.isAscending() && allAscending(others) {
		return inDecimal(s.filterIntegers(others, inAll))
	}
	return func(yield func([]byte) bool) {
		var gathered [warmBatch][]byte
		seen := 0
		for member := range s.Members {
			batch := gathered[:seen%warmBatch+1]
			gathered[len(batch)-1] = member
			if seen++; seen < s.Len() && len(batch) < warmBatch {
				continue
			}
			for _, other := range others {
				other.warm(batch)
				batch = slices.DeleteFunc(batch, func(member []byte) bool { return other.Has(member) != inAll })
			}
			for _, member := range batch {
				if !yield(member) {
					return
				}
			}
		}
	}
}

// filterIntegers is filter for ascending sets, which it walks side by side.
func (s Set) filterIntegers(others []Set, inAll bool) []int64 {
	kept := slices.Clone(s.v.ascending)
	for _, other := range others {
		rest := other.v.ascending
		kept = slices.DeleteFunc(kept, func(n int64) bool {
			for len(rest) > 0 && rest[0] < n {
				rest = rest[1:]
			}
			return (len(rest) > 0 && rest[0] == n) != inAll
		})
	}
	return kept
}

func (v *setValue) addAll(members iter.Seq[[]byte]) {
	const cachedMembers = 1024 // a set this small has no misses to overlap
	var batch [][]byte
	for member := range members {
		if v.members.Len() < cachedMembers {
			v.add(member)
		} else if batch = append(batch, member); len(batch) == warmBatch {
			v.addBatch(batch)
			batch = batch[:0]
		}
	}
	v.addBatch(batch)
}

func (v *setValue) addBatch(members [][]byte) {
	v.members.Warm(members)
	for _, member := range members {
		v.add(member)
	}
}

func (s Set) warm(members [][]byte) {
	if s.v != nil {
		s.v.members.Warm(members)
	}
}
