package replica

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/vfs"
)

// openFolder reads what the folder knows of its cluster, or makes it part of one.
func (r *Replica) openFolder() error {
	cfg, described := r.engine.Config(), r.log.Described()
	switch err := r.file.load(); {
	case errors.Is(err, fs.ErrNotExist) && described != nil:
		return vfs.Damaged(r.file.path(), 0, "the file is missing")
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	}
	// Until a node has met another or led, it has promised nothing, and the
	// settings may still be put right.
	saved := r.file.read()
	if len(saved.Folders) <= 1 && saved.Term <= 1 {
		return r.found()
	} else if described == nil {
		return vfs.Damaged(r.file.path(), 0, "it has outlived the log that it belongs to: "+
			"RAFT REMOVE this node, and join with a new ID, an empty folder and --raft-join")
	}
	var members membership
	if err := json.Unmarshal(described, &members); err != nil {
		return fmt.Errorf("the members in %s: %w", cfg.Dir, err)
	}
	r.memberships = []membership{members}
	if saved.ID != r.id {
		return fmt.Errorf("%s belongs to node %d of cluster %s, not to node %d", cfg.Dir, saved.ID, saved.Cluster, r.id)
	}
	for _, p := range cfg.RaftPeers {
		if s, ok := members.find(p.ID); ok && s.Address != p.Address {
			return fmt.Errorf("%s belongs to another cluster, %s, whose node %d is at %s and not at %s",
				cfg.Dir, saved.Cluster, p.ID, s.Address, p.Address)
		}
	}
	return nil
}

// found makes the folder that of a founder, or of a node that waits to be added.
// Founders all start from one state that no log leads to, so whoever joins later
// is sent a snapshot.
func (r *Replica) found() error {
	cfg := r.engine.Config()
	alone := len(cfg.RaftPeers) == 1 && !cfg.RaftJoin
	var empty bool
	if err := r.engine.Load(func(tx *keyspace.Tx) error { empty = tx.Empty(); return nil }); err != nil {
		return err
	}
	if !empty && !alone {
		return fmt.Errorf("%s holds data, and only empty folders found or join a cluster: to keep the data, "+
			"start this node with itself alone in raft-peers, start the others with --raft-join, and RAFT ADD them", cfg.Dir)
	}
	token := cmp.Or(r.file.read().Folders[r.id], rand.Text())
	s := state{ID: r.id, Folders: map[uint64]string{r.id: token}}
	var members membership
	if !cfg.RaftJoin {
		founding := fmt.Sprint(cfg.RaftPeers)
		if alone {
			founding += token
		}
		s.Cluster, s.Term, members.Since = fmt.Sprintf("%.8x", sha256.Sum256([]byte(founding))), 1, 1
		for _, p := range cfg.RaftPeers {
			members.Members = append(members.Members, seat{ID: p.ID, Address: p.Address})
		}
	}
	r.memberships = []membership{members}
	if err := r.file.change(func(old *state) bool { *old = s; return true }); err != nil {
		return err
	}
	return r.log.Restart(members.Since, s.Term, members.encode())
}
