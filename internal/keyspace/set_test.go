package keyspace

import (
	"bytes"
	"slices"
	"strconv"
	"testing"

	"github.com/millrace-mq/millrace/internal/config"
)

func setOf(tx *Tx, key string, members ...[]byte) *Set {
	tx.Mode.Write = true
	s, _ := tx.Set([]byte(key))
	tx.AddMembers(&s, members...)
	return &s
}

func TestSetRollbackRestoresAscendingOrder(t *testing.T) {
	tx := New(config.Default(), 1)
	s := setOf(tx, "s", bytes.Fields([]byte("30 10 20"))...)
	savepoint := tx.Save()
	tx.RemoveMember(s, []byte("10"))
	tx.AddMembers(s, bytes.Fields([]byte("5 word 7"))...)
	tx.RemoveMember(s, []byte("20"))
	tx.Rollback(savepoint)
	if got := bytes.Join(slices.Collect(s.Members), []byte(" ")); string(got) != "10 20 30" {
		t.Errorf("the members are %q", got)
	}
}

func TestSetAlgebraOnLargeSets(t *testing.T) {
	const end = 60_000
	tx := New(config.Default(), 1)
	multiples := func(of int) Set {
		var members [][]byte
		for n := 0; n < end; n += of {
			members = append(members, []byte(strconv.Itoa(n)))
		}
		return *setOf(tx, strconv.Itoa(of), members...)
	}
	twos, threes, few := multiples(2), multiples(3), multiples(end/2)
	inAny := union([]Set{threes, twos, {}})
	inBoth := collectSet(Intersection.Of([]Set{twos, threes}))
	inFirst := collectSet(Difference.Of([]Set{twos, threes}))
	withoutFew := collectSet(Difference.Of([]Set{twos, few, {}, few}))
	for n := range end {
		member, two, three := []byte(strconv.Itoa(n)), n%2 == 0, n%3 == 0
		got := []bool{twos.Has(member), inAny.Has(member), inBoth.Has(member), inFirst.Has(member), withoutFew.Has(member)}
		if want := []bool{two, two || three, two && three, two && !three, two && n%(end/2) != 0}; !slices.Equal(got, want) {
			t.Fatalf("%d is in %v, want %v", n, got, want)
		}
	}
}
