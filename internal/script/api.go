package script

import (
	"context"
	"fmt"
	"log/slog"
	"strings"

	"github.com/millrace-mq/millrace/internal/lua"
	"github.com/millrace-mq/millrace/internal/version"
)

// api returns the functions of the redis table that scripts and functions share.
func (r *run) api() lua.Library {
	return lua.Library{
		"call":          r.redisCall,
		"pcall":         r.redisPcall,
		"acl_check_cmd": r.aclCheck,
		"error_reply":   errorReply,
		"log":           r.log,
		"set_repl":      setRepl,
		"setresp":       r.setResp,
		"sha1hex":       sha1Hex,
		"status_reply":  statusReply,
	}
}

var logLevels = [...]struct {
	name  string
	level slog.Level
}{{"LOG_DEBUG", slog.LevelDebug}, {"LOG_VERBOSE", slog.LevelDebug}, {"LOG_NOTICE", slog.LevelInfo}, {"LOG_WARNING", slog.LevelWarn}}

// newRedisTable returns functions with the constants that even a library that
// is being loaded can see.
func newRedisTable(s *lua.State, functions lua.Library) *lua.Table {
	t := s.NewLibrary(functions)
	for i, l := range logLevels {
		s.SetField(t, l.name, lua.Int(i))
	}
	var major, minor, patch int
	if _, err := fmt.Sscanf(version.Redis, "%d.%d.%d", &major, &minor, &patch); err != nil {
		panic(fmt.Sprintf("script: version %q: %v", version.Redis, err))
	}
	s.SetField(t, "REDIS_VERSION", lua.String(version.Redis))
	s.SetField(t, "REDIS_VERSION_NUM", lua.Int(major<<16|minor<<8|patch))
	return t
}

// raise ends a function of the API with an error table.
func raise(s *lua.State, message string) { s.Throw(record(s, fieldErr, lua.String("ERR "+message))) }

const errReplyArguments = "ERR wrong number or type of arguments"

func statusReply(s *lua.State, args lua.Args) lua.Value {
	if len(args) != 1 || !args[0].IsString() {
		return record(s, fieldErr, lua.String(errReplyArguments))
	}
	return record(s, fieldOK, args[0])
}

// errorReply takes the first word as the error's code, unless it is the only one.
func errorReply(s *lua.State, args lua.Args) lua.Value {
	if len(args) != 1 || !args[0].IsString() {
		return record(s, fieldErr, lua.String(errReplyArguments))
	}
	code, message, coded := strings.Cut(strings.TrimPrefix(beforeNUL(s.StringArg(args, 1)), "-"), " ")
	if !coded {
		code, message = "ERR", code
	}
	return record(s, fieldErr, s.NewString(code+" "+strings.Trim(message, "\r\n")))
}

func sha1Hex(s *lua.State, args lua.Args) lua.Value {
	if len(args) != 1 {
		raise(s, "wrong number of arguments")
	}
	text, _ := s.ToString(args[0])
	s.Work(len(text.Str()) / 8)
	return s.NewString(digestOf(text.Bytes()))
}

// onlyInteger returns the one argument of a function; 0 if it is not a number.
func onlyInteger(s *lua.State, args lua.Args, function string) int {
	if len(args) != 1 {
		raise(s, "redis."+function+"() requires one argument.")
	}
	f, _ := s.ToNumber(args[0])
	return int(f)
}

func (r *run) setResp(s *lua.State, args lua.Args) lua.Value {
	protocol := onlyInteger(s, args, "setresp")
	if protocol != 2 && protocol != 3 {
		raise(s, "RESP version must be 2 or 3.")
	}
	r.tape.RESP3 = protocol == 3
	return lua.Pushed()
}

// setRepl only checks its argument: every write is logged, or memory and disk
// would disagree.
func setRepl(s *lua.State, args lua.Args) lua.Value {
	if targets := onlyInteger(s, args, "set_repl"); targets < 0 || targets > 3 {
		raise(s, "Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.")
	}
	return lua.Pushed()
}

func (r *run) log(s *lua.State, args lua.Args) lua.Value {
	const maxLineBytes = 1024
	if len(args) < 2 {
		raise(s, "redis.log() requires two arguments or more.")
	}
	level, ok := s.ToNumber(args[0])
	if !ok {
		raise(s, "First argument must be a number (log level).")
	}
	if !(level > -1 && level < float64(len(logLevels))) {
		raise(s, "Invalid log level.")
	}
	s.Work(commandWork)
	var line []byte
	for _, arg := range args[1:] {
		if arg.IsText() && len(line) < maxLineBytes {
			line = fmt.Appendf(line, " %.*s", maxLineBytes, arg)
		}
	}
	if r.engine != nil { // there is none while a file is imported
		r.engine.Logger.Log(context.Background(), logLevels[int(level)].level, "redis.log", "text", strings.TrimPrefix(string(line), " "))
	}
	return lua.Pushed()
}

func (r *run) aclCheck(s *lua.State, args lua.Args) lua.Value {
	size, err := r.takeCommand(args)
	if s.Work(len(args) + size/8); err != nil {
		s.Throw(record(s, fieldErr, lua.String(err.Error())))
	}
	spec, err := r.engine.Table.Find(r.command)
	switch {
	case spec == nil:
		raise(s, "Invalid command passed to redis.acl_check_cmd()")
	case err != nil:
		raise(s, "Wrong number of args for redis.acl_check_cmd()")
	}
	return lua.Bool(r.engine.Current().User.Check(spec, r.command) == nil)
}
