package stream

import (
	"math"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/ds/stream"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

const errInvalidID = resp.Error("ERR Invalid stream ID specified as stream command argument")

// parseID reads an ID whose sequence number may be left out.
func parseID(arg []byte) (stream.ID, error) { return parseIDOr(arg, 0) }

func parseIDOr(arg []byte, missingSeq uint64) (stream.ID, error) {
	id, ok := stream.ParseID(arg, missingSeq)
	if !ok {
		return id, errInvalidID
	}
	return id, nil
}

// parseBound also takes - and +.
func parseBound(arg []byte, missingSeq uint64) (stream.ID, error) {
	switch string(arg) {
	case "-":
		return stream.ID{}, nil
	case "+":
		return stream.MaxID(), nil
	}
	return parseIDOr(arg, missingSeq)
}

// parseStart reads the low end of an interval, which ( makes exclusive.
func parseStart(arg []byte) (stream.ID, error) {
	return parseEdge(arg, 0, stream.ID.Next, "ERR invalid start ID for the interval")
}

func parseEnd(arg []byte) (stream.ID, error) {
	return parseEdge(arg, math.MaxUint64, stream.ID.Prev, "ERR invalid end ID for the interval")
}

func parseEdge(arg []byte, missingSeq uint64, inward func(stream.ID) (stream.ID, bool), problem resp.Error) (stream.ID, error) {
	if len(arg) < 2 || arg[0] != '(' {
		return parseBound(arg, missingSeq)
	}
	id, err := parseIDOr(arg[1:], missingSeq)
	if err != nil {
		return id, err
	}
	id, ok := inward(id)
	if !ok {
		return id, problem
	}
	return id, nil
}

// parseIDs reads every ID before the caller changes anything. The result is
// valid until the next call; on error it holds those before the bad one.
func (f *family) parseIDs(args [][]byte) ([]stream.ID, error) {
	f.ids = reuse(f.ids)
	for _, arg := range args {
		id, ok := stream.ParseID(arg, 0)
		if !ok {
			return f.ids, errInvalidID
		}
		f.ids = append(f.ids, id)
	}
	return f.ids, nil
}

func parseRefs(arg []byte) (stream.Refs, bool) {
	switch {
	case command.Is(arg, "delref"):
		return stream.DeleteRefs, true
	case command.Is(arg, "acked"):
		return stream.OnlyAcked, true
	}
	return stream.KeepRefs, command.Is(arg, "keepref")
}

// parseInt reads any integer, or fails with problem.
func parseInt(arg []byte, problem resp.Error) (int64, error) {
	n, ok := resp.ParseInt(arg)
	if !ok {
		return 0, problem
	}
	return n, nil
}

// parseAtLeast fails with problem for an integer below lowest.
func parseAtLeast(arg []byte, lowest int64, problem resp.Error) (int64, error) {
	n, err := command.Int(arg)
	if err == nil && n < lowest {
		return 0, problem
	}
	return n, err
}

// parseOption reads the value of one of millrace's own options, whose errors name it.
func parseOption(name string, arg []byte, lowest, highest int64) (int64, error) {
	n, ok := resp.ParseInt(arg)
	if !ok || n < lowest || n > highest {
		return 0, resp.Errorf("ERR %s must be an integer between %d and %d", name, lowest, highest)
	}
	return n, nil
}

// parseCountOption reads an optional "COUNT n" that ends one of millrace's own commands.
func parseCountOption(args [][]byte) (int, error) {
	switch {
	case len(args) == 0:
		return stream.All, nil
	case !command.Is(args[0], "count"):
		return 0, errUnknownOption(args[0])
	case len(args) == 1:
		return 0, errNoValue("COUNT")
	case len(args) > 2:
		return 0, errUnknownOption(args[2])
	}
	n, err := parseOption("COUNT", args[1], 1, stream.All)
	return int(n), err
}

func errUnknownOption(arg []byte) error {
	return resp.Errorf("ERR syntax error, unknown option '%s'", command.Quotable(arg))
}

func errNoValue(option string) error {
	return resp.Errorf("ERR syntax error, %s needs a value", option)
}

func errSubcommandSyntax(parent string, args [][]byte) error {
	return resp.Errorf("ERR unknown subcommand or wrong number of arguments for '%s'. Try %s HELP.", args[1], parent)
}

// existing opens a stream that must be there.
func existing(tx *keyspace.Tx, key []byte) (keyspace.Stream, error) {
	s, err := tx.Stream(key)
	if err == nil && !s.Exists() {
		err = command.ErrNoSuchKey
	}
	return s, err
}

// openGroup opens the stream and group that args[1] and args[2] name.
func openGroup(tx *keyspace.Tx, args [][]byte) (keyspace.Stream, *stream.Group, error) {
	s, err := tx.ReadStream(args[1])
	g := s.Group(args[2])
	if err == nil && g == nil {
		err = errNoKeyOrGroup(args)
	}
	return s, g, err
}

func errNoKeyOrGroup(args [][]byte) error {
	return resp.Errorf("NOGROUP No such key '%s' or consumer group '%s'", args[1], args[2])
}

func errNoGroup(key, group []byte) error {
	return resp.Errorf("NOGROUP No such consumer group '%s' for key name '%s'", group, key)
}
