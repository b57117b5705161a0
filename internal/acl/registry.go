package acl

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/config"
)

// DefaultUser is who a client is until it signs in.
const DefaultUser = "default"

// Registry holds the users.
type Registry struct {
	// AllChannels says whether a new user may use every channel, or none.
	AllChannels bool

	table *command.Table
	users map[string]*User
}

// NewRegistry returns the users that cfg declares, in its aclfile or itself.
func NewRegistry(table *command.Table, cfg *config.Config) (*Registry, error) {
	r := &Registry{table: table, users: map[string]*User{}, AllChannels: cfg.DefaultChannels == "allchannels"}
	if cfg.ACLFile != "" {
		if len(cfg.Users) > 0 {
			return nil, errors.New("users are declared both in the config file and by aclfile: keep one of the two")
		}
		return r, r.Load(cfg.ACLFile, cfg.Password)
	}
	for _, words := range cfg.Users {
		if err := r.declare(words); err != nil {
			return nil, fmt.Errorf("user %q: %w", words[0], err)
		}
	}
	return r, r.ensureDefault(cfg.Password)
}

func (r *Registry) declare(words []string) error {
	if r.users[words[0]] != nil {
		return errors.New("the user is declared twice")
	}
	return r.Set(words[0], words[1:])
}

func (r *Registry) ensureDefault(password string) error {
	if r.Default() != nil {
		return nil
	}
	return errors.Join(r.Set(DefaultUser, []string{"on", "~*", "&*", "+@all"}), r.RequirePassword(password))
}

// RequirePassword makes password the default user's only one; none if empty.
func (r *Registry) RequirePassword(password string) error {
	if password == "" {
		return r.Set(DefaultUser, []string{"nopass"})
	}
	return r.Set(DefaultUser, []string{"resetpass", ">" + password})
}

func (r *Registry) blank(name string) User {
	s := Selector{commands: make([]bool, len(r.table.All())), firstArgs: map[int][]string{}, commandRules: []string{"-@all"}}
	if r.AllChannels {
		s.channels = []string{"*"}
	}
	return User{Name: name, Selectors: []Selector{s}}
}

// Default returns the default user.
func (r *Registry) Default() *User { return r.users[DefaultUser] }

// Get returns a user, or nil.
func (r *Registry) Get(name string) *User { return r.users[name] }

// Names returns the users' names, in order.
func (r *Registry) Names() []string { return slices.Sorted(maps.Keys(r.users)) }

// Set applies all of the rules or none to a user, who is created if need be.
func (r *Registry) Set(name string, rules []string) error {
	if name == "" || hasSpace(name) {
		return errors.New("Usernames can't contain spaces or null characters")
	}
	u := r.users[name]
	if u == nil {
		u = new(r.blank(name))
	}
	next, err := r.changed(*u, rules)
	if err == nil {
		*u, r.users[name] = next, u
	}
	return err
}

// Delete removes a user other than the default one, and reports whether it existed.
func (r *Registry) Delete(name string) bool {
	existed := r.users[name] != nil
	delete(r.users, name)
	return existed
}

// Load replaces all users with a file's, or changes nothing. If the file leaves
// the default user out, that user keeps defaultPassword.
func (r *Registry) Load(path, defaultPassword string) error {
	return r.replace(defaultPassword, func(use func(line []byte) error) error { return config.ReadLines(path, use) })
}

// Adopt replaces all users with another registry's Lines, or changes nothing.
// If the default user would need no password, it gets defaultPassword.
func (r *Registry) Adopt(lines []byte, defaultPassword string) error {
	err := r.replace(defaultPassword, func(use func(line []byte) error) (err error) {
		for line := range bytes.Lines(lines) {
			err = errors.Join(err, use(line))
		}
		return err
	})
	if err == nil && r.Default().NoPassword {
		return r.RequirePassword(defaultPassword)
	}
	return err
}

func (r *Registry) replace(defaultPassword string, eachLine func(use func(line []byte) error) error) error {
	next := &Registry{table: r.table, users: map[string]*User{}, AllChannels: r.AllChannels}
	err := eachLine(func(line []byte) error {
		words := strings.Fields(string(line)) // ACL files have no quoting
		if len(words) < 2 || words[0] != "user" {
			return errors.New("should start with user keyword followed by the username")
		}
		return next.declare(words[1:])
	})
	if err = errors.Join(err, next.ensureDefault(defaultPassword)); err != nil {
		return err
	}
	for name, u := range next.users {
		if old := r.users[name]; old != nil {
			*old, next.users[name] = *u, old
		}
	}
	r.users = next.users
	return nil
}

// Lines returns each user's line in an ACL file.
func (r *Registry) Lines() (lines []string) {
	for _, name := range r.Names() {
		lines = append(lines, r.users[name].String())
	}
	return lines
}
