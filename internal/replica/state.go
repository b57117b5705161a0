package replica

import (
	"maps"
	"path/filepath"
	"sync/atomic"

	"github.com/millrace-mq/millrace/internal/store"
	"github.com/millrace-mq/millrace/internal/vfs"
)

// StateName is the file that holds what a node must remember beside its log.
const StateName = "raft"

type state struct {
	// Cluster is empty while the node waits to be added to one.
	Cluster        string
	ID, Term, Vote uint64
	// Commit is an entry known to be committed. It is saved only when that matters.
	Commit uint64
	// Folders holds the token of the data folder that each ID was first seen with.
	Folders map[uint64]string
}

// stateFile is safe for concurrent use, and reading it never waits for the disk.
type stateFile struct {
	fs  vfs.FS
	dir string
	// writing is a lock that is held across a sync. Simulated time, which passes
	// while a channel is waited for, would stand still at a mutex.
	writing chan struct{}
	durable atomic.Pointer[state]
}

func (f *stateFile) path() string { return filepath.Join(f.dir, StateName) }

func (f *stateFile) load() error {
	s := new(state)
	f.durable.Store(s)
	return store.ReadSealed(f.fs, f.path(), s)
}

func (f *stateFile) read() *state { return f.durable.Load() }

// change saves what edit makes of the state, if edit reports a change.
func (f *stateFile) change(edit func(*state) bool) error {
	f.writing <- struct{}{}
	defer func() { <-f.writing }()
	s := *f.read()
	if s.Folders = maps.Clone(s.Folders); !edit(&s) {
		return nil
	}
	err := store.WriteSealed(f.fs, f.path(), s)
	if err == nil {
		f.durable.Store(&s)
	}
	return err
}

func (f *stateFile) vote(term, vote uint64) error {
	if s := f.read(); s.Term == term && s.Vote == vote {
		return nil
	}
	return f.change(func(s *state) bool { s.Term, s.Vote = term, vote; return true })
}

func (f *stateFile) commit(index uint64) error {
	return f.change(func(s *state) (later bool) {
		later, s.Commit = index > s.Commit, index
		return later
	})
}
