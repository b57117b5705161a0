package transfer

import (
	"bytes"
	"fmt"

	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/rdb"
	"github.com/millrace-mq/millrace/internal/resp"
)

// A loader fills a keyspace that no engine runs yet. It is an [aof.Sink].
type loader struct {
	builder
	Import
	// dropQueues leaves out streams' queue state.
	dropQueues bool
	nowMs      int64
	unspilled  int64
	reply      resp.Writer
}

func (l *loader) Key(k rdb.Key) error {
	l.finish()
	if err := l.selectDB(int64(k.DB)); err != nil {
		return err
	}
	if l.tx.Peek(k.Name).Kind != keyspace.KindNone {
		return fmt.Errorf("%w: the key appears twice", rdb.ErrCorrupt)
	}
	return l.start(k)
}

func (l *loader) selectDB(db int64) error {
	if db < 0 || db >= int64(l.tx.Databases()) {
		return fmt.Errorf("the data uses database %d: raise the setting databases", db)
	}
	l.tx.Select(int(db))
	return nil
}

func (l *loader) Aux(name, value []byte) error {
	if name, ok := bytes.CutPrefix(name, []byte(auxMeta)); ok {
		l.tx.SetMeta(string(name), value)
		return nil
	}
	if string(name) == "lua" { // Redis 5 and 6 save loaded scripts
		return l.Command([][]byte{[]byte("script"), []byte("load"), value})
	}
	if l.dropQueues {
		return nil
	}
	return l.builder.Aux(name, value)
}

func (l *loader) Function(source []byte) error {
	if err := l.LoadLibrary(l.tx, source); err != nil {
		name, _, _ := bytes.Cut(source, []byte("\n"))
		return fmt.Errorf("function library %.100q: %w", name, err)
	}
	return nil
}

// tidy drops the effects of what has been loaded, and keeps lists and streams
// from filling memory.
func (l *loader) tidy() error {
	l.tx.Commit(nil) // no notes are wanted, so there is nobody to tell
	l.unspilled += int64(len(l.tx.TakeEffects()))
	// A spill may write again all that stays in memory, so it waits for a share of that.
	if l.Spill == nil || l.unspilled <= max(l.tx.Config.ChunkCacheBytes/4, l.tx.Size().Resident/2) {
		return nil
	}
	l.unspilled = 0
	if err := l.Spill(); err != nil {
		return err
	}
	l.tx.SetNow(startOfTime)
	defer l.tx.SetNow(l.nowMs)
	return l.open()
}
