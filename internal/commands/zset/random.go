package zset

import (
	"math"
	"math/rand/v2"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

func zrandmember(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	if len(args) > 2 {
		return randomMembers(tx, args, w)
	}
	z, err := tx.ZSet(args[1])
	if z.Len() == 0 {
		w.Null()
		return err
	}
	member, _ := z.At(tx.Rand.IntN(z.Len()))
	w.Bulk(member)
	return nil
}

func randomMembers(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	given, err := command.IntIn(args[2], -math.MaxInt64, math.MaxInt64, nil)
	count, withScores := int(max(given, -given)), len(args) == 4
	switch {
	case err != nil:
		return err
	case len(args) > 4 || withScores && !command.Is(args[3], "withscores"):
		return command.ErrSyntax
	case withScores && count > math.MaxInt64/2:
		return resp.Error("ERR value is out of range")
	}
	z, err := tx.ZSet(args[1])
	switch {
	case err != nil:
		return err
	case given < 0 && z.Len() > 0: // members may repeat
		l := list(w, count, withScores)
		for ; count > 0 && l.add(z.At(tx.Rand.IntN(z.Len()))); count-- {
		}
	case count >= z.Len():
		z.Walk(0, z.Len(), true, list(w, z.Len(), withScores).add)
	default:
		sample(tx.Rand, &z, count, list(w, count, withScores))
	}
	return nil
}

// sample lists count distinct members, fewer than there are.
func sample(rng *rand.Rand, z *keyspace.ZSet, count int, l listing) {
	const walkRatio = 16 // about how many members a walk passes in the time of one lookup
	if left := z.Len(); count > left/walkRatio {
		for member, score := range z.Ascend(0, left) {
			if rng.IntN(left) < count {
				l.add(member, score)
				count--
			}
			left--
		}
		return
	}
	for taken := make(map[int]bool, count); len(taken) < count; {
		if rank := rng.IntN(z.Len()); !taken[rank] {
			taken[rank] = true
			l.add(z.At(rank))
		}
	}
}
