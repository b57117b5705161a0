// Package acl decides what each user may do, by Redis's ACL rules.
package acl

import (
	"bytes"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/ds/glob"
	"github.com/millrace-mq/millrace/internal/resp"
)

// User is a name with its rules. Changing the rules keeps the pointer, so that
// clients who have signed in follow the change.
type User struct {
	Name    string
	Enabled bool
	// NoPassword lets any password in.
	NoPassword bool
	// Hashes holds the SHA-256 of each password, in hexadecimal.
	Hashes []string
	// Selectors[0] holds the user's own rules. A call must pass one selector whole.
	Selectors []Selector
	// Unrestricted is set if every call passes.
	Unrestricted bool
}

// Selector is one set of rules on commands, keys and channels.
type Selector struct {
	commands []bool // by command.Spec.ID
	// firstArgs allows a command that is otherwise denied, with these first arguments.
	firstArgs map[int][]string
	// commandRules repeats, in order, the rules that made commands.
	commandRules []string
	keys         []keyRule
	channels     []string
}

type keyRule struct {
	pattern     string
	read, write bool
}

func hash(password string) string {
	sum := sha256.Sum256([]byte(password))
	return hex.EncodeToString(sum[:])
}

// Accepts reports whether password signs the user in.
func (u *User) Accepts(password []byte) bool {
	given := []byte(hash(string(password)))
	return u.Enabled && (u.NoPassword || slices.ContainsFunc(u.Hashes, func(h string) bool {
		return subtle.ConstantTimeCompare([]byte(h), given) == 1
	}))
}

// Reason says which kind of rule refused a call.
type Reason string

// The reasons, as ACL LOG words them.
const (
	ByCommand Reason = "command"
	ByKey     Reason = "key"
	ByChannel Reason = "channel"
	ByAuth    Reason = "auth"
)

// Denial is a refused call. Its Error is the wording that names the object.
type Denial struct {
	User   string
	Reason Reason
	Object string
}

func (d *Denial) Error() string {
	if d.Reason == ByCommand {
		return "User " + d.User + " has no permissions to run the '" + d.Object + "' command"
	}
	return "User " + d.User + " has no permissions to access the '" + d.Object + "' " + string(d.Reason)
}

// Unwrap returns the reply, which does not tell a client which key it was.
func (d *Denial) Unwrap() error {
	if d.Reason == ByCommand {
		return resp.Error("NOPERM " + d.Error())
	}
	return resp.Error("NOPERM No permissions to access a " + d.Reason)
}

// Check returns nil if the user may make this call.
func (u *User) Check(spec *command.Spec, args [][]byte) *Denial {
	var worst *Denial
	for i := range u.Selectors {
		d := u.Selectors[i].check(spec, args)
		if d == nil {
			return nil
		}
		if worst == nil || worst.Reason == ByCommand {
			worst = d
		}
	}
	worst.User = u.Name
	return worst
}

func (s *Selector) check(spec *command.Spec, args [][]byte) *Denial {
	if !s.commands[spec.ID] && !spec.Flags.Has(command.NoAuth) &&
		(len(args) < 2 || !slices.Contains(s.firstArgs[spec.ID], strings.ToLower(string(args[1])))) {
		return &Denial{Reason: ByCommand, Object: spec.Name}
	}
	for key, access := range spec.KeysOf(args) {
		if !s.allowsKey(key, access&command.Reads != 0, access&(command.Updates|command.Inserts|command.Deletes) != 0) {
			return &Denial{Reason: ByKey, Object: string(key)}
		}
	}
	if spec.Channels != nil {
		channels, patterns := spec.Channels(args)
		for _, channel := range channels {
			if !s.allowsChannel(channel, patterns) {
				return &Denial{Reason: ByChannel, Object: string(channel)}
			}
		}
	}
	return nil
}

func (s *Selector) allowsKey(key []byte, read, write bool) bool {
	return slices.ContainsFunc(s.keys, func(r keyRule) bool {
		return (r.read || !read) && (r.write || !write) && matches(r.pattern, key)
	})
}

// allowsChannel lets a pattern pass only if a rule spells it the same.
func (s *Selector) allowsChannel(channel []byte, isPattern bool) bool {
	return slices.ContainsFunc(s.channels, func(rule string) bool {
		return rule == "*" || isPattern && bytes.Equal([]byte(rule), channel) || !isPattern && matches(rule, channel)
	})
}

func matches(pattern string, name []byte) bool {
	return pattern == "*" || glob.Match([]byte(pattern), name)
}

func (u *User) anySelector(allows func(s Selector) bool) bool {
	return slices.ContainsFunc(u.Selectors, allows)
}

// CheckKey implements keyspace.Rights.
func (u *User) CheckKey(key []byte, read, write bool) error {
	if u.anySelector(func(s Selector) bool { return s.allowsKey(key, read, write) }) {
		return nil
	}
	return &Denial{u.Name, ByKey, string(key)}
}

// CheckPattern implements keyspace.Rights.
func (u *User) CheckPattern(pattern []byte) error {
	if u.AllowsChannel(pattern, true) {
		return nil
	}
	return &Denial{u.Name, ByChannel, string(pattern)}
}

// AllowsChannel reports whether the user may use a channel or a pattern.
func (u *User) AllowsChannel(channel []byte, isPattern bool) bool {
	return u.anySelector(func(s Selector) bool { return s.allowsChannel(channel, isPattern) })
}

// ReadsAllKeys implements keyspace.Rights.
func (u *User) ReadsAllKeys() bool {
	return u.anySelector(func(s Selector) bool {
		return slices.ContainsFunc(s.keys, func(r keyRule) bool { return r.read && r.pattern == "*" })
	})
}

// Commands returns the command rules as ACL SETUSER takes them.
func (s *Selector) Commands() string { return strings.Join(s.commandRules, " ") }

// Keys returns the key rules as ACL SETUSER takes them.
func (s *Selector) Keys() string {
	var rules []string
	for _, r := range s.keys {
		switch {
		case r.read && r.write:
			rules = append(rules, "~"+r.pattern)
		case r.read:
			rules = append(rules, "%R~"+r.pattern)
		default:
			rules = append(rules, "%W~"+r.pattern)
		}
	}
	return strings.Join(rules, " ")
}

// Channels returns the channel rules as ACL SETUSER takes them.
func (s *Selector) Channels() string {
	if len(s.channels) == 0 {
		return ""
	}
	return "&" + strings.Join(s.channels, " &")
}

// Flags returns the user's switches, as ACL GETUSER shows them.
func (u *User) Flags() []string {
	flags := []string{"off"}
	if u.Enabled {
		flags[0] = "on"
	}
	if u.NoPassword {
		flags = append(flags, "nopass")
	}
	return append(flags, "sanitize-payload") // payloads are always checked
}

// String returns the user's line in an ACL file.
func (u *User) String() string {
	words := append([]string{"user", u.Name}, u.Flags()...)
	for _, h := range u.Hashes {
		words = append(words, "#"+h)
	}
	for i, s := range u.Selectors {
		channels := s.Channels()
		if channels != "&*" {
			channels = "resetchannels " + channels
		}
		rules := strings.Join(strings.Fields(s.Keys()+" "+channels+" "+s.Commands()), " ")
		if i > 0 {
			rules = "(" + rules + ")"
		}
		words = append(words, rules)
	}
	return strings.Join(words, " ")
}
