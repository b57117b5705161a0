package geo

import (
	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/ds/geohash"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

type origin byte

const (
	unstated origin = iota
	atPoint
	atMember
)

type shape byte

const (
	circle shape = iota + 1
	box
)

// A form is one of the search commands. GEORADIUS and its kin fix the origin,
// and GEOSEARCH leaves it to an option.
type form struct {
	origin origin
	stores bool
}

// A search is a form with its arguments.
type search struct {
	form   form
	places keyspace.ZSet

	origin        origin
	center        geohash.Point
	shape         shape
	width, height float64 // in units; the width of a circle is its radius
	unitMeters    float64

	order int   // 1 for nearest first, -1 for farthest first
	count int64 // 0 for all
	any   bool  // stop at count, nearest or not

	withDist, withHash, withCoord bool

	stores, storesDist bool
	destination        []byte
}

func (s *search) parse(tx *keyspace.Tx, args [][]byte) (err error) {
	name, args := args[0], args[1:]
	if s.form == (form{stores: true}) {
		s.stores, s.destination, args = true, args[0], args[1:]
	}
	if tx.AsReader(func() { s.places, err = tx.ZSet(args[0]) }); err != nil {
		return err
	}
	if args, err = s.parseFixed(args[1:]); err != nil {
		return err
	}
	for len(args) > 0 {
		used, err := s.option(args[0], args[1:])
		if err != nil {
			return err
		}
		args = args[1+used:]
	}
	switch {
	case s.stores && (s.withDist || s.withHash || s.withCoord):
		subject := "STORE option in GEORADIUS"
		if s.form.origin == unstated {
			subject = "GEOSEARCHSTORE"
		}
		return resp.Errorf("ERR %s is not compatible with WITHDIST, WITHHASH and WITHCOORD options", subject)
	case s.form.origin == unstated && s.origin == unstated:
		return resp.Errorf("ERR exactly one of FROMMEMBER or FROMLONLAT can be specified for %s", string(name))
	case s.form.origin == unstated && s.shape == 0:
		return resp.Errorf("ERR exactly one of BYRADIUS and BYBOX can be specified for %s", string(name))
	case s.any && s.count == 0:
		return resp.Error("ERR the ANY argument requires COUNT argument")
	case s.count > 0 && s.order == 0 && !s.any:
		s.order = 1
	}
	return nil
}

// parseFixed reads the circle of GEORADIUS and its kin, and returns the options.
func (s *search) parseFixed(args [][]byte) (options [][]byte, err error) {
	switch {
	case s.form.origin == unstated:
		return args, nil
	case s.form.origin == atPoint:
		args, err = args[2:], s.fromPoint(args)
	case s.places.Len() == 0: // Redis does not look at the circle then
		return args[3:], nil
	default:
		args, err = args[1:], s.fromMember(args[0])
	}
	if err != nil {
		return nil, err
	}
	return args[2:], s.byRadius(args)
}

// option reads one option, and returns how many of the values it takes.
func (s *search) option(name []byte, values [][]byte) (used int, err error) {
	is := func(word string, takes int) bool {
		used = takes
		return len(values) >= takes && command.Is(name, word)
	}
	switch free := s.form.origin == unstated; {
	case is("withdist", 0):
		s.withDist = true
	case is("withhash", 0):
		s.withHash = true
	case is("withcoord", 0):
		s.withCoord = true
	case is("any", 0):
		s.any = true
	case is("asc", 0):
		s.order = 1
	case is("desc", 0):
		s.order = -1
	case is("count", 1):
		if s.count, err = command.Int(values[0]); err == nil && s.count <= 0 {
			err = resp.Error("ERR COUNT must be > 0")
		}
	case s.form.stores && !free && (is("store", 1) || is("storedist", 1)):
		s.stores, s.storesDist, s.destination = true, command.Is(name, "storedist"), values[0]
	case s.form.stores && free && is("storedist", 0):
		s.storesDist = true
	case free && s.origin != atPoint && is("frommember", 1):
		err = s.fromMember(values[0])
	case free && s.origin != atMember && is("fromlonlat", 2):
		err = s.fromPoint(values)
	case free && s.shape != box && is("byradius", 2):
		err = s.byRadius(values)
	case free && s.shape != circle && is("bybox", 3):
		err = s.byBox(values)
	default:
		err = command.ErrSyntax
	}
	return used, err
}

func (s *search) fromPoint(args [][]byte) (err error) {
	s.origin = atPoint
	s.center, err = parsePoint(args)
	return err
}

func (s *search) fromMember(member []byte) error {
	var ok bool
	s.origin = atMember
	if s.center, ok = locate(&s.places, member); !ok && s.places.Len() > 0 {
		return resp.Error("ERR could not decode requested zset member")
	}
	return nil
}

func (s *search) byRadius(args [][]byte) (err error) {
	var ok bool
	if s.width, ok = resp.ParseDouble(args[0]); !ok {
		return resp.Error("ERR need numeric radius")
	}
	if s.width < 0 {
		return resp.Error("ERR radius cannot be negative")
	}
	s.shape = circle
	s.unitMeters, err = parseUnit(args[1])
	return err
}

func (s *search) byBox(args [][]byte) (err error) {
	var ok bool
	if s.width, ok = resp.ParseDouble(args[0]); !ok {
		return resp.Error("ERR need numeric width")
	}
	if s.height, ok = resp.ParseDouble(args[1]); !ok {
		return resp.Error("ERR need numeric height")
	}
	if s.width < 0 || s.height < 0 {
		return resp.Error("ERR height or width cannot be negative")
	}
	s.shape = box
	s.unitMeters, err = parseUnit(args[2])
	return err
}
