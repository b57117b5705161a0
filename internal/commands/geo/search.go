package geo

import (
	"cmp"

	"github.com/millrace-mq/millrace/internal/ds/geohash"
	"github.com/millrace-mq/millrace/internal/ds/topk"
	"github.com/millrace-mq/millrace/internal/ds/zset"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

// A hit is a place that a search found.
type hit struct {
	member        []byte
	score, meters float64
	position      int // among the hits, which settles ties
}

func (f form) run(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	s := search{form: f}
	if err := s.parse(tx, args); err != nil {
		return err
	}
	hits := s.find()
	if s.order != 0 {
		order := s.order
		hits = topk.Smallest(hits, cmp.Or(int(s.count), len(hits)), func(a, b hit) int {
			switch {
			case a.meters < b.meters:
				return -order
			case a.meters > b.meters:
				return order
			}
			return a.position - b.position
		})
	}
	if s.stores {
		w.Count(s.store(tx, hits))
	} else {
		s.reply(w, hits)
	}
	return nil
}

func (s *search) find() (hits []hit) {
	if s.places.Len() == 0 {
		return nil
	}
	area := geohash.Circle(s.center, s.width*s.unitMeters)
	if s.shape == box {
		area = geohash.Box(s.center, s.width*s.unitMeters, s.height*s.unitMeters)
	}
	hits = make([]hit, 0, min(s.places.Len(), 32))
	var cells [9]geohash.Range
	for _, cell := range area.Ranges(cells[:]) {
		for member, score := range s.places.Ascend(s.places.CountBelow(cell.Min, false), s.places.Len()) {
			if score >= cell.Max {
				break
			}
			if meters, ok := area.Contains(geohash.FromScore(score)); ok {
				if hits = append(hits, hit{member, score, meters, len(hits)}); s.any && len(hits) == int(s.count) {
					return hits
				}
			}
		}
	}
	return hits
}

func (s *search) store(tx *keyspace.Tx, hits []hit) int {
	event := "georadiusstore"
	if s.form.origin == unstated {
		event = "geosearchstore"
	}
	entries := make([]zset.Entry, len(hits))
	for i, h := range hits {
		if entries[i] = (zset.Entry{Member: h.member, Score: h.score}); s.storesDist {
			entries[i].Score = h.meters / s.unitMeters
		}
	}
	return tx.StoreZSet(s.destination, event, zset.Sorted(entries))
}

func (s *search) reply(w *resp.Writer, hits []hit) {
	fields := 1
	for _, wanted := range [...]bool{s.withDist, s.withHash, s.withCoord} {
		if wanted {
			fields++
		}
	}
	w.Array(len(hits))
	for _, h := range hits {
		if fields > 1 {
			w.Array(fields)
		}
		w.Bulk(h.member)
		if s.withDist {
			writeDistance(w, h.meters/s.unitMeters)
		}
		if s.withHash {
			w.Int(int64(h.score))
		}
		if s.withCoord {
			writePoint(w, geohash.FromScore(h.score))
		}
	}
}
