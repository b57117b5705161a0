package transfer

import (
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/millrace-mq/millrace/internal/ds/list"
	"github.com/millrace-mq/millrace/internal/ds/stream"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/rdb"
	"github.com/millrace-mq/millrace/internal/version"
)

// Dump returns the DUMP payload of key, in room if it fits, or nil if there is
// no such key.
func Dump(tx *keyspace.Tx, key, room []byte) ([]byte, error) {
	kind := tx.Peek(key).Kind
	if kind == keyspace.KindNone {
		tx.CountRead(key, false)
		return nil, nil
	}
	w := writer{tx: tx, Writer: rdb.NewPayloadWriter(room)}
	if err := w.value(rdb.Key{Name: key}, kind); err != nil {
		return nil, err
	}
	return w.Payload()
}

// File describes an RDB file to be written.
type File struct {
	Snapshot *keyspace.Snapshot
	TakenMs  int64
	Purpose  Purpose
	Dialect  rdb.Dialect
	// Libraries holds the sources of the snapshot's function libraries.
	Libraries [][]byte
}

func (f File) features() (all rdb.Features, err error) {
	tx := f.Snapshot.Tx
	err = eachKey(tx, func(key []byte, info keyspace.KeyInfo) error {
		switch info.Kind {
		case keyspace.KindHash:
			h, err := tx.Hash(key)
			all |= hashFeatures(h)
			return err
		case keyspace.KindStream:
			s, err := tx.Stream(key)
			if err != nil {
				return err
			}
			// Only an export is worth reading the backlog twice.
			if all |= streamFeatures(s.View()); f.Purpose == Exported {
				return eachEntry(&s, func(_ stream.ID, fields [][]byte) bool {
					all |= rdb.EntryFeatures(fields)
					return all&rdb.HasEdgeItem == 0
				})
			}
		}
		return nil
	})
	return all, err
}

// Write writes the file, the same bytes each time.
func (f File) Write(dst io.Writer) error {
	features, err := f.features()
	if err != nil {
		return err
	}
	return f.write(dst, features)
}

func (f File) write(dst io.Writer, features rdb.Features) error {
	tx := f.Snapshot.Tx
	w := writer{tx: tx, Writer: rdb.NewWriter(dst, f.Dialect, features)}
	w.Aux("redis-ver", []byte(version.Redis))
	w.Aux(auxCreated, strconv.AppendInt(nil, f.TakenMs/1000, 10))
	w.Aux(auxPurpose, []byte(f.Purpose))
	for _, name := range slices.Concat(tx.MetaNames(metaOrigin), tx.MetaNames(metaScripts)) {
		w.Aux(auxMeta+name, tx.Meta(name))
	}
	for _, source := range f.Libraries {
		w.Function(source)
	}
	err := eachKey(tx, func(key []byte, info keyspace.KeyInfo) error {
		return w.value(rdb.Key{DB: tx.DB(), Name: key, ExpireAtMs: info.DeadlineMs}, info.Kind)
	})
	if err != nil {
		return err
	}
	return w.Close()
}

// eachKey visits the keys of a snapshot, each with its database selected.
func eachKey(tx *keyspace.Tx, visit func(key []byte, info keyspace.KeyInfo) error) error {
	const stepKeys = 256
	var keys [][]byte
	var infos []keyspace.KeyInfo
	for db := range tx.Databases() {
		tx.Select(db)
		for cursor, more := uint64(0), true; more; more = cursor != 0 {
			keys, infos = keys[:0], infos[:0]
			cursor = tx.Scan(cursor, stepKeys, func(key []byte, info keyspace.KeyInfo) {
				keys, infos = append(keys, key), append(infos, info)
			})
			for i, key := range keys {
				if err := visit(key, infos[i]); err != nil {
					return fmt.Errorf("key %.200q in database %d: %w", key, db, err)
				}
			}
		}
	}
	return nil
}

func hashFeatures(h keyspace.Hash) rdb.Features {
	if h.Expiring() > 0 {
		return rdb.HasFieldExpiry
	}
	return 0
}

type writer struct {
	*rdb.Writer
	tx *keyspace.Tx
}

func (w *writer) value(k rdb.Key, kind keyspace.Kind) (err error) {
	switch kind {
	case keyspace.KindString:
		err = w.text(k)
	case keyspace.KindList:
		err = w.list(k)
	case keyspace.KindSet:
		err = w.set(k)
	case keyspace.KindHash:
		err = w.hash(k)
	case keyspace.KindZSet:
		err = w.sortedSet(k)
	case keyspace.KindStream:
		err = w.stream(k)
	}
	if err != nil {
		return err
	}
	return w.Err()
}

func (w *writer) start(k rdb.Key, t rdb.Type, s rdb.Shape) {
	k.Type = t
	w.Key(k, s)
}

func (w *writer) text(k rdb.Key) error {
	text, err := w.tx.String(k.Name)
	w.start(k, rdb.TypeString, rdb.Shape{Len: 1})
	w.Element(rdb.Element{Data: text})
	return err
}

// nextStep returns how many items of a list to load at once, given
// the last step and its size. It grows slowly, as the next items may be larger.
func nextStep(items, bytes int) int {
	const mostItems, mostBytes = 256, 1 << 20
	return max(1, min(2*items, mostItems, items*mostBytes/(bytes+1)))
}

func (w *writer) list(k rdb.Key) error {
	l, err := w.tx.List(k.Name)
	w.start(k, rdb.TypeList, rdb.Shape{Len: l.Len()})
	for from, step := 0, 1; from < l.Len() && err == nil; {
		elements, err := l.Read(from, min(from+step, l.Len()))
		if err != nil || w.Err() != nil {
			return err
		}
		size := 0
		for element := range elements.From(list.Head) {
			w.Element(rdb.Element{Data: element})
			size += len(element)
		}
		from, step = from+step, nextStep(step, size)
	}
	return err
}

func (w *writer) set(k rdb.Key) error {
	s, err := w.tx.Set(k.Name)
	w.start(k, rdb.TypeSet, rdb.Shape{Len: s.Len()})
	for member := range s.Members {
		w.Element(rdb.Element{Data: member})
	}
	return err
}

func (w *writer) hash(k rdb.Key) error {
	h, err := w.tx.Hash(k.Name)
	w.start(k, rdb.TypeHash, rdb.Shape{Len: h.Len(), Features: hashFeatures(h)})
	for f := range h.Fields {
		w.Element(rdb.Element{Data: f.Key, Value: f.Value, ExpireAtMs: f.DeadlineMs})
	}
	return err
}

func (w *writer) sortedSet(k rdb.Key) error {
	z, err := w.tx.ZSet(k.Name)
	w.start(k, rdb.TypeSortedSet, rdb.Shape{Len: z.Len()})
	// Redis loads a sorted set fastest from the top down.
	z.Walk(0, z.Len(), true, func(member []byte, score float64) bool {
		w.Element(rdb.Element{Data: member, Score: score})
		return true
	})
	return err
}
