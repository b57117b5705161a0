package engine

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

// metaUsers names a cluster's users in the metadata, as the lines of an ACL file.
const metaUsers = "users"

// ChangeUsers runs change on the users, on behalf of every node.
func (e *Engine) ChangeUsers(change func() error) error {
	if err := e.MayChange(); err != nil {
		return err
	}
	if err := change(); err != nil {
		return err
	}
	if e.dropUnauthorized(); e.member.role != alone {
		e.shareUsers()
	}
	return nil
}

func (e *Engine) userLines() []byte { return []byte(strings.Join(e.Users.Lines(), "\n")) }

func (e *Engine) shareUsers() {
	e.member.users = e.userLines()
	e.tx.SetMeta(metaUsers, e.member.users)
	e.member.UsersChanged()
}

// adoptUsers takes up the cluster's users, if the metadata has new ones.
func (e *Engine) adoptUsers() error {
	lines := e.tx.Meta(metaUsers)
	if bytes.Equal(lines, e.member.users) {
		return nil
	}
	rules := lines
	if rules == nil { // the cluster's first change was not committed after all
		rules = e.member.ownUsers
	}
	if err := e.Users.Adopt(rules, e.Config().Password); err != nil {
		return fmt.Errorf("the cluster's users: %w", err)
	}
	e.member.users = bytes.Clone(lines)
	e.member.UsersChanged()
	if e.dropUnauthorized(); !e.tx.Interest.Relayed {
		// This node is behind, so its clients may have signed in under rules long gone.
		e.closeClients(func(*Client) bool { return true })
	}
	return nil
}

// dropUnauthorized closes the clients whose user is gone, or who listen to what
// their user no longer may.
func (e *Engine) dropUnauthorized() {
	for _, c := range e.clients {
		allowed := e.Users.Get(c.User.Name) == c.User
		for s := range e.topics {
			allowed = allowed && !slices.ContainsFunc(e.topics[s].Of(c), func(name string) bool {
				return !c.User.AllowsChannel([]byte(name), scope(s) == patterns)
			})
		}
		if !allowed {
			e.Kill(c)
		}
	}
}
