package acl

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/millrace-mq/millrace/internal/command"
)

var (
	errSyntax  = errors.New("Syntax error")
	errUnknown = errors.New("Unknown command or category name in ACL")
)

// changed returns a copy of u with rules applied.
func (r *Registry) changed(u User, rules []string) (User, error) {
	u.Hashes, u.Selectors = slices.Clone(u.Hashes), slices.Clone(u.Selectors)
	own := &u.Selectors[0]
	own.commands, own.commandRules = slices.Clone(own.commands), slices.Clone(own.commandRules)
	own.firstArgs, own.keys, own.channels = maps.Clone(own.firstArgs), slices.Clone(own.keys), slices.Clone(own.channels)

	for i := 0; i < len(rules); i++ {
		rule := rules[i]
		for first := rule; strings.HasPrefix(rule, "(") && !strings.HasSuffix(rule, ")"); rule += " " + rules[i] {
			if i++; i == len(rules) {
				return u, fmt.Errorf("Unmatched parenthesis in acl selector starting at '%s'.", first)
			}
		}
		if err := r.applyToUser(&u, rule); err != nil {
			if strings.IndexAny(rule, "><") == 0 {
				rule = rule[:1] + "..." // a password
			}
			return u, fmt.Errorf("Error in ACL SETUSER modifier '%s': %w", rule, err)
		}
	}
	own = &u.Selectors[0]
	u.Unrestricted = !slices.Contains(own.commands, false) && own.Keys() == "~*" && own.Channels() == "&*"
	return u, nil
}

func (r *Registry) applyToUser(u *User, rule string) error {
	switch word := strings.ToLower(rule); {
	case word == "", word == "sanitize-payload", word == "skip-sanitize-payload":
	case word == "on", word == "off":
		u.Enabled = word == "on"
	case word == "nopass", word == "resetpass":
		u.NoPassword, u.Hashes = word == "nopass", nil
	case word == "reset":
		*u = r.blank(u.Name)
	case word == "clearselectors":
		u.Selectors = u.Selectors[:1]
	case strings.IndexAny(rule, "><#!") == 0:
		return u.applyPassword(rule[0], rule[1:])
	case rule[0] == '(':
		s := r.blank("").Selectors[0]
		for inner := range strings.FieldsSeq(rule[1 : len(rule)-1]) {
			if strings.HasSuffix(inner, ")") { // it would end the selector when the user is read back
				return errors.New("A rule inside a selector may not end with ')'; in a pattern, write [)]")
			}
			if err := r.applyToSelector(&s, inner); err != nil {
				return err
			}
		}
		u.Selectors = append(u.Selectors, s)
	default:
		return r.applyToSelector(&u.Selectors[0], rule)
	}
	return nil
}

func (u *User) applyPassword(sign byte, h string) error {
	if sign == '>' || sign == '<' {
		h = hash(h)
	} else if len(h) != 64 || strings.Trim(h, "0123456789abcdef") != "" {
		return errors.New("The password hash must be exactly 64 characters and contain only lowercase hexadecimal characters")
	}
	switch i := slices.Index(u.Hashes, h); {
	case sign == '>' || sign == '#':
		if u.NoPassword = false; i < 0 {
			u.Hashes = append(u.Hashes, h)
		}
	case i < 0:
		return errors.New("The password you are trying to remove from the user does not exist")
	default:
		u.Hashes = slices.Delete(u.Hashes, i, i+1)
	}
	return nil
}

func (r *Registry) applyToSelector(s *Selector, rule string) error {
	if hasSpace(rule) {
		return errSyntax
	}
	switch word := strings.ToLower(rule); {
	case word == "allkeys", word == "~*":
		s.keys = []keyRule{{"*", true, true}}
	case word == "resetkeys":
		s.keys = nil
	case word == "allchannels", word == "&*":
		s.channels = []string{"*"}
	case word == "resetchannels":
		s.channels = nil
	case word == "allcommands":
		return r.applyCommands(s, "+@all")
	case word == "nocommands":
		return r.applyCommands(s, "-@all")
	case rule[0] == '~', rule[0] == '%':
		return s.addKeys(rule)
	case rule[0] == '&' && s.Channels() == "&*":
		return errAfterAll("channels")
	case rule[0] == '&':
		if !slices.Contains(s.channels, rule[1:]) {
			s.channels = append(s.channels, rule[1:])
		}
	case rule[0] == '+', rule[0] == '-':
		return r.applyCommands(s, word)
	default:
		return errSyntax
	}
	return nil
}

// hasSpace finds what would split a word when an ACL file is read back.
func hasSpace(word string) bool {
	return strings.ContainsRune(word, 0) || len(strings.Join(strings.Fields(word), "")) != len(word)
}

func errAfterAll(things string) error {
	return fmt.Errorf("Adding a pattern after the * pattern (or the 'all%[1]s' flag) is not valid and does not have any effect. "+
		"Try 'reset%[1]s' to start with an empty list of %s", things, strings.Replace(things, "keys", "patterns", 1))
}

func (s *Selector) addKeys(rule string) error {
	if s.Keys() == "~*" {
		return errAfterAll("keys")
	}
	rights, pattern, _ := strings.Cut(rule, "~")
	if rights = strings.ToUpper(rights); rights == "" {
		rights = "%RW"
	}
	if len(rights) == 1 || strings.Trim(rights[1:], "RW") != "" {
		return errSyntax
	}
	i := slices.IndexFunc(s.keys, func(r keyRule) bool { return r.pattern == pattern })
	if i < 0 {
		i, s.keys = len(s.keys), append(s.keys, keyRule{pattern: pattern})
	}
	s.keys[i].read = s.keys[i].read || strings.Contains(rights, "R")
	s.keys[i].write = s.keys[i].write || strings.Contains(rights, "W")
	return nil
}

// Category returns the category called name, or 0.
func Category(name string) command.Category {
	if i := slices.Index(command.CatAll.Names(), strings.ToLower(name)); i >= 0 {
		return 1 << i
	}
	return 0
}

func (r *Registry) applyCommands(s *Selector, rule string) error {
	allow, name := rule[0] == '+', rule[1:]
	var covers func(spec *command.Spec) bool
	parent, firstArg, _ := strings.Cut(name, "|")
	switch named, category := r.table.Named(name), Category(strings.TrimPrefix(name, "@")); {
	case name == "@all":
		s.commandRules, covers = nil, func(*command.Spec) bool { return true }
	case strings.HasPrefix(name, "@") && category != 0:
		covers = func(spec *command.Spec) bool { return spec.ACL&category != 0 }
	case named != nil:
		covers = func(spec *command.Spec) bool { return spec == named || spec.Parent == named }
	default:
		spec := r.table.Named(parent)
		if spec == nil || spec.Subcommands != nil || !allow {
			return errUnknown
		}
		if firstArg == "" {
			return errSyntax
		}
		s.firstArgs[spec.ID] = append(slices.Clip(s.firstArgs[spec.ID]), firstArg)
		covers = func(*command.Spec) bool { return false }
	}
	for _, spec := range r.table.All() {
		if covers(spec) {
			s.commands[spec.ID] = allow
			delete(s.firstArgs, spec.ID)
		}
	}
	s.commandRules = append(slices.DeleteFunc(s.commandRules, func(old string) bool {
		return old[1:] == name || strings.HasPrefix(old[1:], name+"|")
	}), rule)
	return nil
}
