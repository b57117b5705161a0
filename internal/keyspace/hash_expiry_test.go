package keyspace

import (
	"strconv"
	"testing"

	"github.com/millrace-mq/millrace/internal/config"
)

// expiringHash returns a keyspace at time 1000, with a hash whose n fields,
// named by number, expire at 2000.
func expiringHash(n int) (*Tx, *Hash) {
	tx := New(config.Default(), 1)
	tx.SetNow(1000)
	tx.Mode.Write = true
	h, _ := tx.Hash([]byte("h"))
	for i := range n {
		tx.SetFields(&h, 2000, []byte(strconv.Itoa(i)), nil)
	}
	return tx, &h
}

func TestHashAccessExpiresOnlyWhatItUses(t *testing.T) {
	tx, h := expiringHash(1000)
	snapshot := tx.Snapshot()
	defer snapshot.Release()
	tx.Mode.Write = false

	tx.SetNow(2000)
	if live, _ := tx.Hash(h.key); live.Len() != 1000 {
		t.Errorf("at the deadline, %d fields are left", live.Len())
	}
	tx.SetNow(2001)
	field := []byte("7")
	if named, _ := tx.Hash(h.key, field, field); named.Has(field) || tx.Stats.ExpiredSubkeys != 1 {
		t.Errorf("reading one field expired %d", tx.Stats.ExpiredSubkeys)
	}
	if whole, _ := tx.Hash(h.key); whole.Len() != 0 || tx.Len() != 0 {
		t.Errorf("reading the whole hash left %d fields and %d keys", whole.Len(), tx.Len())
	}
	if frozen, _ := snapshot.Hash(h.key); frozen.Len() != 1000 {
		t.Errorf("the snapshot has %d fields", frozen.Len())
	}
}

func TestHashHidesExpiredFieldsWhilePaused(t *testing.T) {
	tx, h := expiringHash(1000)
	tx.TakeEffects()
	tx.SetNow(3000)
	tx.Mode = Mode{Paused: true}
	if seen, _ := tx.Hash(h.key); seen.Len() != 0 || h.Len() != 1000 || len(tx.TakeEffects()) > 0 {
		t.Errorf("%d fields are seen and %d kept, or a change was logged", seen.Len(), h.Len())
	}
}

func TestHashAlarmWorksInBatchesAndSurvivesRollback(t *testing.T) {
	const fields = expiryBatchFields + 1
	tx, h := expiringHash(fields)
	savepoint := tx.Save()
	for i := range fields {
		tx.DeleteField(h, []byte(strconv.Itoa(i)))
	}
	tx.Rollback(savepoint)

	tx.SetNow(3000)
	for _, want := range []int64{expiryBatchFields, fields} {
		if tx.RunTimers(1); tx.Stats.ExpiredSubkeys != want {
			t.Fatalf("%d fields have expired, want %d", tx.Stats.ExpiredSubkeys, want)
		}
	}
	if tx.Select(0); tx.Len() != 0 || tx.NextDueMs() != 0 {
		t.Errorf("%d keys are left, with a timer due at %d", tx.Len(), tx.NextDueMs())
	}
}
