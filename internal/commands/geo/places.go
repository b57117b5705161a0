package geo

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/ds/geohash"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

func geoadd(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	var nx, xx, ch bool
	places := args[2:]
options:
	for ; len(places) > 0; places = places[1:] {
		switch {
		case command.Is(places[0], "nx"):
			nx = true
		case command.Is(places[0], "xx"):
			xx = true
		case command.Is(places[0], "ch"):
			ch = true
		default:
			break options
		}
	}
	if len(places) == 0 || len(places)%3 != 0 || nx && xx {
		return command.ErrSyntax
	}
	scores := make([]float64, 0, 8)
	for i := 0; i < len(places); i += 3 {
		p, err := parsePoint(places[i:])
		if err != nil {
			return err
		}
		scores = append(scores, p.Score())
	}
	z, err := tx.ZSet(args[1])
	if err != nil {
		return err
	}
	counted, touched := 0, false
	for i, score := range scores {
		member := places[3*i+2]
		if nx || xx {
			if _, exists := z.Score(member); exists == nx {
				continue
			}
		}
		added, changed := tx.ZAdd(&z, member, score)
		if touched = touched || changed; added || changed && ch {
			counted++
		}
	}
	if touched {
		tx.Notify(config.EventZSet, "zadd", args[1])
	}
	w.Count(counted)
	return nil
}

func geopos(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	z, err := tx.ZSet(args[1])
	w.Array(len(args) - 2)
	for _, member := range args[2:] {
		if p, ok := locate(&z, member); ok {
			writePoint(w, p)
		} else {
			w.NullArray()
		}
	}
	return err
}

func geohashes(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	z, err := tx.ZSet(args[1])
	w.Array(len(args) - 2)
	for _, member := range args[2:] {
		if p, ok := locate(&z, member); ok {
			text := p.Text()
			w.Bulk(text[:])
		} else {
			w.Null()
		}
	}
	return err
}

func geodist(tx *keyspace.Tx, args [][]byte, w *resp.Writer) (err error) {
	unit := 1.0
	if len(args) > 5 {
		return command.ErrSyntax
	}
	if len(args) == 5 {
		if unit, err = parseUnit(args[4]); err != nil {
			return err
		}
	}
	z, err := tx.ZSet(args[1])
	from, hasFrom := locate(&z, args[2])
	if to, hasTo := locate(&z, args[3]); hasFrom && hasTo {
		writeDistance(w, geohash.Distance(from, to)/unit)
	} else {
		w.Null()
	}
	return err
}

func locate(z *keyspace.ZSet, member []byte) (geohash.Point, bool) {
	score, ok := z.Score(member)
	return geohash.FromScore(score), ok
}

// parsePoint reads a longitude and a latitude.
func parsePoint(args [][]byte) (p geohash.Point, err error) {
	if p.Lon, err = command.Float(args[0]); err != nil {
		return p, err
	}
	if p.Lat, err = command.Float(args[1]); err != nil || p.Valid() {
		return p, err
	}
	pair := strings.NewReplacer("+Inf", "inf", "Inf", "inf").Replace(fmt.Sprintf("%f,%f", p.Lon, p.Lat))
	return p, resp.Error("ERR invalid longitude,latitude pair " + pair)
}

// parseUnit returns the meters in a unit.
func parseUnit(arg []byte) (float64, error) {
	switch {
	case command.Is(arg, "m"):
		return 1, nil
	case command.Is(arg, "km"):
		return 1000, nil
	case command.Is(arg, "ft"):
		return 0.3048, nil
	case command.Is(arg, "mi"):
		return 1609.34, nil
	}
	return 0, resp.Error("ERR unsupported unit provided. please use M, KM, FT, MI")
}

func writePoint(w *resp.Writer, p geohash.Point) {
	w.Array(2)
	w.Double(p.Lon)
	w.Double(p.Lat)
}

// writeDistance writes a string with four decimals, in RESP3 too. Scaling first
// rounds as Redis does.
func writeDistance(w *resp.Writer, distance float64) {
	const scale = 10000
	var digits [24]byte
	n := int64(math.RoundToEven(distance * scale))
	b := strconv.AppendInt(digits[:0], n/scale, 10)
	point := len(b)
	b = strconv.AppendInt(b, scale+n%scale, 10) // the leading 1 keeps the zeros
	b[point] = '.'
	w.Bulk(b)
}
