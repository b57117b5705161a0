package command

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

// Family is a group of commands, under the name that COMMAND DOCS gives it.
type Family struct {
	Name     string
	Commands []Spec
}

// Table finds commands by name.
type Table struct {
	all []*Spec
	// slots is an open-addressed table that ignores letter case, which a Go map
	// could only do by copying each name first.
	slots [2048]slot
}

type slot struct {
	name string // what clients send
	spec *Spec
}

// NewTable returns a table of the families' commands. It keeps their specs.
func NewTable(families ...Family) *Table {
	t := new(Table)
	for _, family := range families {
		for i := range family.Commands {
			s := &family.Commands[i]
			t.add(s, family.Name)
			place := t.slot([]byte(s.Name))
			if place.spec != nil {
				panic("command: " + s.Name + " is declared twice")
			}
			*place = slot{s.Name, s}
		}
	}
	return t
}

func (t *Table) add(s *Spec, family string) {
	s.ID, s.Family = len(t.all), family
	s.ACL |= s.impliedCategories()
	if s.Flags&(DenyOOM|Moves) == DenyOOM {
		s.Flags |= FillsDisk
	}
	t.all = append(t.all, s)
	if s.Subcommands == nil {
		return
	}
	s.Subcommands = append(s.Subcommands, Spec{
		Name: "help", Arity: 2, Summary: "Show this text.", Handler: s.help,
		ACL: s.Subcommands[0].ACL & (CatKeyspace | CatStream | CatConnection | CatScripting),
	})
	for i := range s.Subcommands {
		sub := &s.Subcommands[i]
		sub.Name, sub.Parent = s.Name+"|"+sub.Name, s
		t.add(sub, family)
	}
}

// Usage returns the command as it is typed, with its syntax.
func (s *Spec) Usage() string {
	return strings.TrimSpace(strings.ToUpper(strings.ReplaceAll(s.Name, "|", " ")) + " " + s.Syntax)
}

func (s *Spec) help(_ *keyspace.Tx, _ [][]byte, w *resp.Writer) error {
	w.Array(1 + 2*len(s.Subcommands))
	w.Status(strings.ToUpper(s.Name) + " <subcommand> [<arg> [value] [opt] ...]. Subcommands are:")
	for _, sub := range s.Subcommands {
		w.Status(sub.Usage()[len(s.Name)+1:])
		w.Status("    " + sub.Summary)
	}
	return nil
}

// All returns every command, each followed by its subcommands.
func (t *Table) All() []*Spec { return t.all }

// slot returns the place that holds name, or the empty one where it would go.
func (t *Table) slot(name []byte) *slot {
	h := uint(len(name))
	for _, c := range name[:min(len(name), 16)] {
		h = h*31 + uint(c|0x20)
	}
	for ; ; h++ {
		if s := &t.slots[h%uint(len(t.slots))]; s.name == "" || Is(name, s.name) {
			return s
		}
	}
}

// Rename makes a command answer to another name only, or to none.
func (t *Table) Rename(from, to string) error {
	old := t.slot([]byte(from))
	spec := old.spec
	if spec == nil {
		return fmt.Errorf("rename-command: no command is called %q", from)
	}
	old.spec = nil // the name stays, so that probing goes on past it
	if to == "" {
		return nil
	}
	place := t.slot([]byte(to))
	if place.spec != nil {
		return fmt.Errorf("rename-command %s: another command has the new name", from)
	}
	*place = slot{strings.ToLower(to), spec}
	return nil
}

// Named returns the command that was declared as "name" or "parent|name", or nil.
func (t *Table) Named(name string) *Spec {
	if i := slices.IndexFunc(t.all, func(s *Spec) bool { return strings.EqualFold(s.Name, name) }); i >= 0 {
		return t.all[i]
	}
	return nil
}

// Find returns the command or subcommand that args call. It returns a spec
// together with an error if only the arity is wrong.
func (t *Table) Find(args [][]byte) (*Spec, error) {
	s := t.slot(args[0]).spec
	if s == nil {
		return nil, unknownCommand(args)
	}
	if s.Subcommands != nil && len(args) > 1 {
		parent := s
		if s = parent.subcommand(args[1]); s == nil {
			return nil, resp.Errorf("ERR unknown subcommand '%s'. Try %s HELP.", Quotable(args[1]), bytes.ToUpper(args[0]))
		}
	}
	if n := len(args); s.Arity > 0 && n != s.Arity || n < -s.Arity {
		return s, ErrArity(s.Name)
	}
	return s, nil
}

func (s *Spec) subcommand(name []byte) *Spec {
	for i := range s.Subcommands {
		if sub := &s.Subcommands[i]; Is(name, sub.Name[len(s.Name)+1:]) {
			return sub
		}
	}
	return nil
}

func unknownCommand(args [][]byte) error {
	if len(args) == 1 {
		return resp.Errorf("ERR unknown command '%s'", Quotable(args[0]))
	}
	var shown []byte
	for _, arg := range args[1:] {
		if len(shown) >= quotableBytes {
			break
		}
		arg = Quotable(arg)
		shown = fmt.Appendf(shown, "'%s' ", arg[:min(len(arg), quotableBytes-len(shown))])
	}
	return resp.Errorf("ERR unknown command '%s', with args beginning with: %s", Quotable(args[0]), shown)
}
