package script

import (
	"errors"
	"math"
	"strconv"

	"github.com/millrace-mq/millrace/internal/acl"
	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/lua"
	"github.com/millrace-mq/millrace/internal/lua/numeral"
	"github.com/millrace-mq/millrace/internal/resp"
)

const (
	// commandWork is what a command counts for. One can be slow, so the clock
	// is read every few of them.
	commandWork = 1024
	// writeOverhead is about what a write holds beyond its arguments.
	writeOverhead = 128
	// maxIdleBytes is how much of a script's text is not worth letting go of.
	maxIdleBytes = 4 << 10
)

// redisCall is redis.call.
func (r *run) redisCall(s *lua.State, args lua.Args) lua.Value {
	reply, failed := r.dispatch(s, args)
	if failed {
		return s.Raise(reply)
	}
	return reply
}

// redisPcall is redis.pcall.
func (r *run) redisPcall(s *lua.State, args lua.Args) lua.Value {
	reply, _ := r.dispatch(s, args)
	return reply
}

// dispatch runs a command and returns its reply, or its error as a table.
func (r *run) dispatch(s *lua.State, args lua.Args) (reply lua.Value, failed bool) {
	s.Work(commandWork)
	size, err := r.takeCommand(args)
	if err != nil {
		return record(s, fieldErr, lua.String(err.Error())), true
	}
	spec, err := r.find(args[0])
	if err = r.permit(spec, err); err == nil {
		if spec.Flags.Has(command.Write | command.MayWrite) {
			if r.writtenBytes += size + writeOverhead; r.writtenBytes > s.Limits.Memory {
				s.Abort(lua.ErrMemory)
			}
		}
		r.tape.Reset(r.tape.Bytes()[:0])
		err = r.engine.CallFromScript(spec, r.command, &r.tape)
	} else if spec != nil {
		r.engine.Counters.Commands[spec.ID].Rejected++
	}
	if size > maxIdleBytes {
		clear(r.command)
	}
	switch {
	case err != nil:
		return r.commandError(s, err), true
	case r.tape.Overflowed():
		s.Abort(lua.ErrMemory)
	case s.ResultsDropped():
		return lua.Nil(), false
	}
	reply, _ = fromTape(s, r.tape.Bytes())
	return reply, false
}

// takeCommand puts args into r.command, as views of the script's own strings,
// and returns their size.
func (r *run) takeCommand(args lua.Args) (size int, err error) {
	if len(args) == 0 {
		return 0, resp.Error("ERR Please specify at least one argument for this redis lib call")
	}
	command, digits := r.command[:0], r.digits[:0]
	for _, arg := range args {
		text := arg.Bytes()
		if arg.IsNumber() {
			start := len(digits)
			digits = appendArgument(digits, arg.Float())
			text = digits[start:len(digits):len(digits)]
		} else if !arg.IsString() {
			return 0, resp.Error("ERR Lua redis lib command arguments must be strings or integers")
		}
		command, size = append(command, text), size+len(text)
	}
	r.command, r.digits = command, digits
	return size, nil
}

// foundCommands remembers what the command table said to a name and a count of
// arguments. A name is nearly always a constant, so its identity is enough.
type foundCommands [64]struct {
	name lua.Value
	args int
	spec *command.Spec
}

// find looks up r.command, whose first word is name.
func (r *run) find(name lua.Value) (*command.Spec, error) {
	slot, text := len(r.command), r.command[0]
	if len(text) > 2 {
		slot += len(text)*7 + int(text[0])*5 + int(text[2])*3 + int(text[len(text)-1])
	}
	found := &r.found[uint(slot)%uint(len(r.found))]
	if found.name == name && found.args == len(r.command) {
		return found.spec, nil
	}
	spec, err := r.engine.Table.Find(r.command)
	if err == nil && spec.Parent == nil {
		found.name, found.args, found.spec = name, len(r.command), spec
	}
	return spec, err
}

// appendArgument formats a number with every digit, unlike tostring.
func appendArgument(dst []byte, f float64) []byte {
	switch {
	case math.Abs(f) <= 1<<62 && float64(int64(f)) == f:
		return strconv.AppendInt(dst, int64(f), 10)
	case math.IsNaN(f):
		return numeral.Append(dst, f)
	}
	return resp.AppendDouble(dst, f)
}

// permit returns the error that keeps the script from running what the command
// table has found. The engine checks the client's rights.
func (r *run) permit(spec *command.Spec, findErr error) error {
	switch {
	case spec == nil:
		return resp.Error("ERR Unknown Redis command called from script")
	case findErr != nil:
		return resp.Error("ERR Wrong number of args calling Redis command from script")
	case spec.Flags.Has(command.NoScript):
		return resp.Error("ERR This Redis command is not allowed from script")
	case r.readOnly && spec.Flags.Has(command.Write|command.MayWrite):
		return resp.Error("ERR Write commands are not allowed from read-only scripts.")
	case r.atomic && spec.Flags.Has(command.NoUndo):
		return resp.Errorf("ERR '%s' cannot be undone, so it is not allowed in an atomic script", spec.Name)
	case r.writtenBytes == 0 && spec.Flags.Has(command.DenyOOM):
		// A script that has begun to write may finish.
		return r.full(r.flags, spec.Flags.Has(command.FillsDisk))
	}
	return nil
}

func (r *run) commandError(s *lua.State, err error) lua.Value {
	text := string(resp.AsError(err))
	if _, denied := errors.AsType[*acl.Denial](err); denied {
		text = "ERR ACL failure in script: " + text[len("NOPERM "):]
	}
	r.countError(text)
	t := s.NewTable(0, 2)
	s.Set(t, fieldErr.Value(), s.NewString(text))
	s.Set(t, fieldCounted.Value(), lua.Bool(true))
	return t.Value()
}
