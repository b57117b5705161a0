// Package sort implements SORT and SORT_RO.
package sort

import (
	"bytes"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

// Commands returns the family.
func Commands() []command.Spec {
	const (
		acl    = command.CatSet | command.CatSortedSet | command.CatList | command.CatDangerous
		syntax = "key [BY pattern] [LIMIT offset count] [GET pattern [GET pattern ...]] [ASC|DESC] [ALPHA]"
	)
	source := command.At(1, command.RO|command.Reads)
	return []command.Spec{{
		Name: "sort", Arity: -2, Flags: command.Write | command.DenyOOM, ACL: acl, Handler: request{mayStore: true}.run,
		Keys:   []command.Keys{source, command.Found(destination, command.OW|command.Updates)},
		Syntax: syntax + " [STORE destination]", Summary: "Get or store the elements of a list, set or sorted set in order.",
	}, {
		Name: "sort_ro", Arity: -2, Flags: command.ReadOnly, ACL: acl, Handler: request{}.run,
		Keys:   []command.Keys{source, command.Found(func([][]byte) []int { return nil }, command.RO|command.Reads)},
		Syntax: syntax, Summary: "Get the elements of a list, set or sorted set in order.",
	}}
}

// destination finds the key of the last STORE.
func destination(args [][]byte) (positions []int) {
	for i := 2; i+1 < len(args); i++ {
		switch {
		case command.Is(args[i], "limit"):
			i += 2
		case command.Is(args[i], "by"), command.Is(args[i], "get"):
			i++
		case command.Is(args[i], "store"):
			i++
			positions = []int{i}
		}
	}
	return positions
}

// A request is a SORT command with its options.
type request struct {
	mayStore bool

	by                     *pattern // nil to sort by the elements themselves
	unsorted               bool
	descending, alphabetic bool
	offset, count          int64
	gets                   []pattern
	stores                 bool
	destination            []byte
}

func (r *request) parse(tx *keyspace.Tx, options [][]byte) error {
	for r.count = -1; len(options) > 0; {
		used, err := r.option(tx, options[0], options[1:])
		if err != nil {
			return err
		}
		options = options[1+used:]
	}
	return nil
}

// option reads one option, and returns how many of the values it takes.
func (r *request) option(tx *keyspace.Tx, name []byte, values [][]byte) (used int, err error) {
	is := func(word string, takes int) bool {
		used = takes
		return len(values) >= takes && command.Is(name, word)
	}
	switch {
	case is("asc", 0):
		r.descending = false
	case is("desc", 0):
		r.descending = true
	case is("alpha", 0):
		r.alphabetic = true
	case is("limit", 2):
		if r.offset, err = command.Int(values[0]); err == nil {
			r.count, err = command.Int(values[1])
		}
	case is("store", 1) && r.mayStore:
		r.stores, r.destination = true, values[0]
	case is("by", 1) && !bytes.ContainsRune(values[0], '*'):
		r.unsorted = true
	case is("by", 1):
		r.by, err = new(parsePattern(values[0])), checkPatterns(tx, "BY")
	case is("get", 1):
		r.gets, err = append(r.gets, parsePattern(values[0])), checkPatterns(tx, "GET")
	default:
		err = command.ErrSyntax
	}
	return used, err
}

// checkPatterns refuses them to a user who may not read every key.
func checkPatterns(tx *keyspace.Tx, option string) error {
	if rights := tx.Mode.Rights; rights != nil && !rights.ReadsAllKeys() {
		return resp.Errorf("ERR %s option of SORT denied due to insufficient ACL permissions.", option)
	}
	return nil
}
