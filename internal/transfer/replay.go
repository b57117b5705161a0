package transfer

import (
	"errors"
	"fmt"
	"slices"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/keyspace"
)

// startOfTime is a time at which nothing has expired.
const startOfTime = 1

var errNotReplayable = errors.New("it cannot be imported: run BGREWRITEAOF in Redis first, with aof-use-rdb-preamble yes")

// Command runs a command of an append-only file.
func (l *loader) Command(args [][]byte) error {
	l.finish()
	if err := l.run(args); err != nil {
		return fmt.Errorf("command %.100q: %w", args[:min(len(args), 2)], err)
	}
	return nil
}

func (l *loader) run(args [][]byte) error {
	spec, err := l.Table.Find(args)
	switch {
	case err != nil:
		return errNotReplayable
	case spec.Name == "select":
		db, err := command.Int(args[1])
		if err != nil {
			return err
		}
		return l.selectDB(db)
	case !replayable(spec):
		return errNotReplayable
	}
	l.tx.SetNow(l.timeFor(spec, args))
	defer l.tx.SetNow(l.nowMs)
	l.reply.Truncate(0)
	err = spec.Handler(l.tx, args, &l.reply)
	if l.tx.EndCommand(); err != nil {
		return fmt.Errorf("%w; %w", err, errNotReplayable)
	}
	return nil
}

// replayable reports whether a command depends on nothing but the keyspace.
func replayable(spec *command.Spec) bool {
	if spec.ACL&command.CatScripting != 0 {
		return spec.Parent != nil // FUNCTION LOAD and the like, but no script runs
	}
	return spec.Flags.Has(command.Write | command.ReadOnly)
}

// timeFor picks the time at which to run a command. Nothing may expire by
// itself: a later command may have extended its life, and Redis logs each expiry
// as a deletion. So most commands run at the start of time, and those that
// record the time run as late as their keys allow.
func (l *loader) timeFor(spec *command.Spec, args [][]byte) int64 {
	if !readsClock(spec, args) {
		return startOfTime
	}
	l.tx.SetNow(startOfTime)
	ms := l.nowMs
	for key := range spec.KeysOf(args) {
		if info := l.tx.Peek(key); info.Kind != keyspace.KindNone && info.DeadlineMs != 0 {
			ms = min(ms, info.DeadlineMs)
		}
	}
	return ms
}

func readsClock(spec *command.Spec, args [][]byte) bool {
	given := func(from int, option string) bool {
		return slices.ContainsFunc(args[from:], func(arg []byte) bool { return command.Is(arg, option) })
	}
	switch spec.Name {
	case "expire", "pexpire", "setex", "psetex":
		return true
	case "set":
		return given(3, "ex") || given(3, "px")
	case "restore":
		return string(args[2]) != "0" && !given(4, "absttl")
	}
	return spec.ACL&command.CatStream != 0
}
