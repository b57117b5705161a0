package zset

import (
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
	count, withScores, err := command.RandomCount(args[2:], "withscores")
	if err != nil {
		return err
	}
	z, err := tx.ZSet(args[1])
	switch {
	case err != nil:
		return err
	case z.Len() == 0:
		w.Array(0)
	case count < 0: // members may repeat
		l := list(w, -count, withScores)
		return command.Repeat(w, -count, func() { l.add(z.At(tx.Rand.IntN(z.Len()))) })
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
