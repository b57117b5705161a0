package transfer

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc64"
	"testing"

	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/ds/stream"
	"github.com/millrace-mq/millrace/internal/keyspace"
)

func newTx() *keyspace.Tx {
	cfg := config.Default()
	cfg.Databases = 1
	tx := keyspace.New(cfg, 0)
	tx.Mode.Write = true
	tx.SetNow(5000)
	return tx
}

// queuePayload dumps a stream that has a record of every kind.
func queuePayload(f *testing.F) []byte {
	tx, key, fields := newTx(), []byte("k"), [][]byte{{'f'}, {'v'}}
	s, err := tx.Stream(key)
	s.Create()
	one, two := stream.ID{Ms: 1}, stream.ID{Ms: 2}
	s.Append(one, fields)
	s.Append(two, fields)
	g := s.PlaceGroup([]byte("g"), two, 2)
	s.SetPending(g, stream.Pending{ID: one, State: stream.Redriven},
		stream.Pending{ID: two, Consumer: s.PutConsumer(g, []byte("c"), 1, 1), Stamp: 1, Deliveries: 2})
	s.KeepBody(g, one, fields)
	s.Schedule([]byte("later"), 6000, fields)
	err = errors.Join(err,
		s.SetPolicy(g, stream.Policy{RedeliverMs: 9, BackoffMs: 9, MaxDeliveries: 2, DeadLetter: "d", ConsumerTTLMs: 9}),
		s.Configure(stream.Settings{IDMPSeconds: 1, IDMPMaxSize: 1, RetainUnacked: true, MaxAgeMs: 9, MaxBytes: 9, Capture: "c"}))
	s.Remember([]byte("p"), []byte("m"), two)
	payload, dumpErr := Dump(tx, key, nil)
	if err = errors.Join(err, dumpErr); err != nil {
		f.Fatal(err)
	}
	return payload
}

// FuzzRestore checks that whatever RESTORE accepts can be logged, dumped again
// and left to its timers.
func FuzzRestore(f *testing.F) {
	payload := queuePayload(f)
	f.Add(payload[:len(payload)-10])
	f.Add([]byte("\x01\x02\x01a\x01b"))
	f.Add([]byte("\x18\x00@\x94R\xa3\x03\x00\x00\x02\x06\x01b\xc0\x02\x00\x01c\xc0\x03"))
	jones, key := crc64.MakeTable(0x95ac9329ac4bc9b5), []byte("k")
	f.Fuzz(func(t *testing.T, value []byte) {
		payload := append(bytes.Clone(value), 14, 0)
		payload = binary.LittleEndian.AppendUint64(payload, ^crc64.Update(^uint64(0), jones, payload))
		tx, replica := newTx(), newTx()
		if Restore(tx, key, payload) != nil {
			return
		}
		for _, nowMs := range []int64{5000, 7000, 1 << 42} {
			tx.SetNow(nowMs)
			replica.SetNow(nowMs)
			tx.RunTimers(100)
			want, err := Dump(tx, key, nil)
			if err = errors.Join(err, replica.Replay(tx.TakeEffects())); err != nil {
				t.Fatal(err)
			}
			got, err := Dump(replica, key, nil)
			if err != nil || len(got) != len(want) { // members may come in another order
				t.Fatalf("the log gives %q, %v; want %q", got, err, want)
			}
			if want != nil {
				if err := Restore(newTx(), key, want); err != nil {
					t.Fatalf("%q: %v", want, err)
				}
			}
		}
	})
}
