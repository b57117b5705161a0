package keyspace

import (
	"math"

	"github.com/millrace-mq/millrace/internal/config"
)

// Evict removes keys by the eviction policy, unless paused, until what they
// hold is within limit. It reports whether it got there or is still on its way.
func (tx *Tx) Evict(limit int64, paused bool) bool {
	const keysPerCall = 1000 // a lowered limit is reached in steps, not in one pause
	tx.Mode = Mode{Write: true, NoTouch: true}
	for i := 0; i < keysPerCall && tx.HeldBytes() > limit; i++ {
		db, key := tx.victim()
		if key == nil || paused {
			return false
		}
		tx.Select(db)
		if tx.Delete(key) {
			tx.Stats.EvictedKeys++
			tx.Notify(config.EventEvicted, "evicted", key)
		}
	}
	return true
}

// victim samples each database, and returns the key that is best to lose, or nil.
func (tx *Tx) victim() (db int, key []byte) {
	policy, worst := tx.Config.MaxMemoryPolicy, int64(math.MinInt64)
	for i, d := range tx.dbs[1:] {
		eligible, draw := d.keys.Len(), d.keys.Random
		if policy.Volatile() {
			eligible, draw = d.keys.Expiring(), d.keys.RandomExpiring
		}
		if policy == config.NoEviction {
			eligible = 0
		}
		for range min(eligible, tx.Config.EvictionSamples) {
			r := draw(tx.Rand)
			if score := tx.expendability(&r); score > worst {
				worst, db, key = score, i, append([]byte{}, r.Key...)
			}
		}
	}
	return db, key
}

func (tx *Tx) expendability(r *record) int64 {
	switch policy := tx.Config.MaxMemoryPolicy; {
	case policy.By("random"):
		return tx.Rand.Int64()
	case policy.By("ttl"):
		return -r.DeadlineMs
	case policy.By("lfu"):
		return -int64(tx.frequency(usageOf(r.Value)))
	}
	return tx.idleSeconds(usageOf(r.Value))
}
