package replica

import (
	"context"
	"fmt"
	"log/slog"
)

// A raftFault is Raft's finding that it cannot go on, as when a folder has been
// put back to an earlier state.
type raftFault string

// raftLogger is a raft.Logger. Raft's own account of events is for debugging.
type raftLogger struct{ *slog.Logger }

func (l raftLogger) log(level slog.Level, format string, args []any) {
	if l.Enabled(context.Background(), level) {
		l.Log(context.Background(), level, "raft: "+fmt.Sprintf(format, args...))
	}
}

func (l raftLogger) Debug(...any)                     {}
func (l raftLogger) Debugf(string, ...any)            {}
func (l raftLogger) Info(v ...any)                    { l.Infof("%s", fmt.Sprint(v...)) }
func (l raftLogger) Infof(format string, v ...any)    { l.log(slog.LevelDebug, format, v) }
func (l raftLogger) Warning(v ...any)                 { l.Warningf("%s", fmt.Sprint(v...)) }
func (l raftLogger) Warningf(format string, v ...any) { l.log(slog.LevelDebug, format, v) }
func (l raftLogger) Error(v ...any)                   { l.Errorf("%s", fmt.Sprint(v...)) }
func (l raftLogger) Errorf(format string, v ...any)   { l.log(slog.LevelError, format, v) }
func (l raftLogger) Fatal(v ...any)                   { l.Panic(v...) }
func (l raftLogger) Fatalf(format string, v ...any)   { l.Panicf(format, v...) }
func (l raftLogger) Panic(v ...any)                   { panic(raftFault(fmt.Sprint(v...))) }
func (l raftLogger) Panicf(format string, v ...any)   { panic(raftFault(fmt.Sprintf(format, v...))) }
