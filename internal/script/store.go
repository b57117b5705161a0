package script

import (
	"bytes"
	"strings"

	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

// Libraries are stored in the metadata under two kinds of name:
//
//	library:<name>              its functions' names, a line break, its source
//	function:<lower-case name>  the digest of the library's source, then its name
const (
	libraryPrefix  = "library:"
	functionPrefix = "function:"
)

// storedLibrary returns views of what is stored of a library.
func storedLibrary(tx *keyspace.Tx, name string) (functions, source []byte, ok bool) {
	return bytes.Cut(tx.Meta(libraryPrefix+name), []byte("\n"))
}

func hasLibrary(tx *keyspace.Tx, name string) bool {
	_, _, ok := storedLibrary(tx, name)
	return ok
}

func libraryNames(tx *keyspace.Tx) []string {
	names := tx.MetaNames(libraryPrefix)
	for i := range names {
		names[i] = names[i][len(libraryPrefix):]
	}
	return names
}

func countLibraries(tx *keyspace.Tx) (libraries, functions int) {
	return len(tx.MetaNames(libraryPrefix)), len(tx.MetaNames(functionPrefix))
}

// Libraries returns the source of each function library, in order of name.
func Libraries(tx *keyspace.Tx) (sources [][]byte) {
	for _, name := range libraryNames(tx) {
		_, source, _ := storedLibrary(tx, name)
		sources = append(sources, bytes.Clone(source))
	}
	return sources
}

// ImportLibrary stores a function library, in place of any with its name.
func ImportLibrary(tx *keyspace.Tx, source []byte) error {
	// There is no clock here, so the time limit is a count of interrupts.
	const maxInterrupts = 10_000
	interrupts := 0
	l, err := newFunctionMachine(tx, new(run)).compile(tx, source, func() error {
		if interrupts++; interrupts > maxInterrupts {
			return errLoadTimeout
		}
		return nil
	})
	if err != nil {
		return err
	}
	return storeLibraries(tx, nil, l)
}

// storeLibraries removes the named libraries and adds others, each in place of
// any with its name. If a function's name is taken, nothing changes.
func storeLibraries(tx *keyspace.Tx, remove []string, add ...*library) error {
	savepoint := tx.Save()
	for _, name := range remove {
		deleteLibrary(tx, name)
	}
	for _, l := range add {
		deleteLibrary(tx, l.name)
	}
	for _, l := range add {
		var names []string
		for _, f := range l.functions {
			name := strings.ToLower(f.name)
			if len(tx.Meta(functionPrefix+name)) > 0 {
				tx.Rollback(savepoint)
				return resp.Errorf("ERR Function %s already exists", f.name)
			}
			tx.SetMeta(functionPrefix+name, []byte(l.digest+l.name))
			names = append(names, name)
		}
		tx.SetMeta(libraryPrefix+l.name, []byte(strings.Join(names, " ")+"\n"+l.source))
	}
	tx.Release(savepoint)
	return nil
}

func deleteLibrary(tx *keyspace.Tx, name string) {
	functions, _, _ := storedLibrary(tx, name)
	for function := range strings.FieldsSeq(string(functions)) {
		tx.DeleteMeta(functionPrefix + function)
	}
	tx.DeleteMeta(libraryPrefix + name)
}
