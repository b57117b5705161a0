package stream

import (
	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/ds/stream"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

// trimOptions is the clause that XADD and XTRIM share.
type trimOptions struct {
	stream.Trim
	hasStrategy, hasLimit, hasRefs bool
}

// parseOption returns how many arguments the option at the front has, or 0.
func (t *trimOptions) parseOption(args [][]byte) (used int, err error) {
	if refs, ok := parseRefs(args[0]); ok && !t.hasRefs {
		t.Refs, t.hasRefs = refs, true
		return 1, nil
	}
	if len(args) == 1 {
		return 0, nil
	}
	if command.Is(args[0], "limit") {
		limit, err := parseAtLeast(args[1], 0, "ERR The LIMIT argument must be >= 0.")
		t.Limit, t.hasLimit = int(limit), true
		return 2, err
	}
	byID := command.Is(args[0], "minid")
	if !byID && !command.Is(args[0], "maxlen") {
		return 0, nil
	}
	if t.hasStrategy {
		return 0, resp.Error("ERR syntax error, MAXLEN and MINID options at the same time are not compatible")
	}
	t.hasStrategy, t.ByID, used = true, byID, 2
	if len(args) > 2 && (string(args[1]) == "~" || string(args[1]) == "=") {
		t.Approximate, used = args[1][0] == '~', 3
	}
	if byID {
		t.MinID, err = parseID(args[used-1])
		return used, err
	}
	maxLen, err := parseAtLeast(args[used-1], 0, "ERR The MAXLEN argument must be >= 0.")
	t.MaxLen = int(maxLen)
	return used, err
}

const errLimitAlone = resp.Error("ERR syntax error, LIMIT cannot be used without specifying a trimming strategy")

// finish checks the options together, and gives ~ its default limit.
func (t *trimOptions) finish(tx *keyspace.Tx) error {
	switch {
	case t.Limit > 0 && !t.hasStrategy:
		return errLimitAlone
	case t.hasLimit && !t.Approximate && tx.Mode.Imported:
		t.Limit = 0 // Redis leaves it in when it logs an approximate trim as the exact one
	case t.hasLimit && !t.Approximate:
		return resp.Error("ERR syntax error, LIMIT cannot be used without the special ~ option")
	case t.Approximate && !t.hasLimit:
		const nodes, most = 100, 1_000_000
		if t.Limit = nodes * min(tx.Config.StreamNodeEntries, most/nodes); t.Limit == 0 {
			t.Limit = nodes * stream.DefaultNodeEntries
		}
	}
	return nil
}

func (t *trimOptions) trim() *stream.Trim {
	if !t.hasStrategy {
		return nil
	}
	return &t.Trim
}

func xtrim(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	var t trimOptions
	for rest := args[2:]; len(rest) > 0; {
		used, err := t.parseOption(rest)
		if err != nil {
			return err
		}
		if used == 0 {
			return command.ErrSyntax
		}
		rest = rest[used:]
	}
	if !t.hasStrategy && t.Limit == 0 {
		return resp.Error("ERR syntax error, XTRIM must be called with a trimming strategy")
	}
	if err := t.finish(tx); err != nil {
		return err
	}
	s, err := tx.Stream(args[1])
	removed := 0
	if s.Exists() {
		removed, err = s.Trim(t.trim())
	}
	w.Count(removed)
	return err
}
