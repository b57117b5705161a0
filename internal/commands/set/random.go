package set

import (
	"math"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

func spop(tx *keyspace.Tx, args [][]byte, w *resp.Writer) (err error) {
	key, count, counted := args[1], int64(1), len(args) == 3
	if len(args) > 3 {
		return command.ErrSyntax
	}
	if counted {
		if count, err = command.IntIn(args[2], 0, math.MaxInt64, command.ErrNotPositive); err != nil {
			return err
		}
	}
	s, err := tx.Set(key)
	switch {
	case err != nil:
		return err
	case counted && count >= int64(s.Len()):
		if replyMembers(w, s); tx.Delete(key) {
			tx.Notify(config.EventSet, "spop", key)
			tx.Notify(config.EventGeneric, "del", key)
		}
		return nil
	case counted:
		w.Set(int(count))
	case s.Len() == 0:
		w.Null()
		return nil
	}
	for range count {
		member := s.Random(tx.Rand)
		w.Bulk(member)
		tx.RemoveMember(&s, member)
	}
	if count > 0 {
		tx.Notify(config.EventSet, "spop", key)
	}
	return nil
}

func srandmember(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	switch len(args) {
	case 2:
		return randomMember(tx, args[1], w)
	case 3:
		return randomMembers(tx, args, w)
	}
	return command.ErrSyntax
}

func randomMember(tx *keyspace.Tx, key []byte, w *resp.Writer) error {
	s, err := tx.Set(key)
	if s.Len() == 0 {
		w.Null()
	} else {
		w.Bulk(s.Random(tx.Rand))
	}
	return err
}

func randomMembers(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	count, _, err := command.RandomCount(args[2:], "")
	if err != nil {
		return err
	}
	s, err := tx.Set(args[1])
	if count < 0 && s.Len() > 0 {
		w.Array(-count)
		return command.Repeat(w, -count, func() { w.Bulk(s.Random(tx.Rand)) })
	}
	count = max(0, min(count, s.Len()))
	w.Array(count)
	s.Sample(tx.Rand, count, w.Bulk)
	return err
}
