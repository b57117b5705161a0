package replica

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/peer"
	"go.etcd.io/raft/v3"
)

// A cluster's name comes from its founders' addresses, so it cannot tell one
// founding from the next, nor a node from its wiped successor. Tokens do: each
// folder draws one, and nodes save and pass on the first that they see for an ID
// before they take a message from it.

// contacts is what this process has learnt from greetings.
type contacts struct {
	clientAddresses map[uint64]string
	// foreign holds the members in whose place another cluster's node answers.
	foreign map[uint64]bool
}

var (
	errForeign = errors.New("it belongs to another cluster")
	errUsedID  = errors.New("its ID has been used before, with another folder")
	errOwnID   = errors.New("it knows this node's ID from another folder")
)

// Hello implements [peer.Handler].
func (r *Replica) Hello() peer.Hello {
	r.mu.Lock()
	defer r.mu.Unlock()
	saved, members := r.file.read(), r.members()
	return peer.Hello{
		Cluster: saved.Cluster, From: r.id, Address: r.self.Address, ClientAddress: r.self.ClientAddress,
		Folders: saved.Folders, Members: append(members.voters(), members.ids(true)...), Retired: members.Retired,
	}
}

// judge returns why the sender of h is not to be talked to.
func judge(own *state, retired []uint64, h peer.Hello) error {
	differs := func(id uint64) bool {
		return own.Folders[id] != "" && h.Folders[id] != "" && own.Folders[id] != h.Folders[id]
	}
	// Two that know each other may still have met different folders under a third ID.
	acquainted := own.Folders[h.From] != "" && h.Folders[own.ID] != ""
	switch {
	case h.Cluster == "":
		return peer.ErrNotAdded
	case own.Cluster != "" && h.Cluster != own.Cluster, differs(h.From) && differs(own.ID), h.From == own.ID,
		h.From == raft.None, raft.IsLocalMsgTarget(h.From):
		return errForeign
	case differs(own.ID):
		return errOwnID
	case differs(h.From), slices.Contains(retired, h.From), h.Folders[h.From] == "":
		return errUsedID
	case !acquainted && slices.ContainsFunc(slices.Collect(maps.Keys(h.Folders)), differs):
		return errForeign
	case own.Cluster == "" && !slices.Contains(h.Members, own.ID) && !slices.Contains(h.Retired, own.ID):
		return peer.ErrNotAdded
	}
	return cmp.Or(config.CheckAddress(h.Address), config.CheckAddress(h.ClientAddress))
}

// Greet implements [peer.Handler].
func (r *Replica) Greet(h peer.Hello, dialled bool) error {
	r.mu.Lock()
	retired := r.members().Retired
	r.mu.Unlock()
	var verdict error
	removed := slices.Contains(h.Retired, r.id)
	err := r.file.change(func(s *state) bool {
		known := len(s.Folders)
		if verdict = judge(s, retired, h); verdict == nil && !removed {
			s.Cluster = h.Cluster
			for id, token := range h.Folders {
				s.Folders[id] = cmp.Or(s.Folders[id], token)
			}
		}
		return len(s.Folders) > known
	})
	if !r.check(err) {
		return err
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	if dialled {
		r.contacts.foreign[h.From] = errors.Is(verdict, errForeign)
	}
	voters := r.members().voters()
	own := slices.DeleteFunc(slices.Clone(voters), func(id uint64) bool { return r.contacts.foreign[id] })
	switch dir := r.engine.Config().Dir; {
	case verdict == nil && removed:
		r.stop(r.errRetired())
		return r.err
	case verdict == nil:
		r.contacts.clientAddresses[h.From] = h.ClientAddress
		// It may lead, having joined after the last change that this node knows of.
		if peer.Permit(r.transport.Credentials, h.Address) == nil {
			r.transport.Connect(h.From, h.Address)
		}
	case r.everCurrent: // a majority has vouched for this node
	case errors.Is(verdict, errOwnID):
		r.stop(fmt.Errorf("raft-id %d has been used before in this cluster, with another folder than %s: "+
			"RAFT REMOVE it, and join with a new ID, an empty folder and --raft-join", r.id, dir))
	case len(own) < len(voters) && len(own) <= len(voters)/2:
		r.stop(fmt.Errorf("%s belongs to another cluster than the nodes in raft-peers: "+
			"to join theirs, start with an empty folder and --raft-join", dir))
	}
	return verdict
}
