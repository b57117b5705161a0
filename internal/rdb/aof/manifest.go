package aof

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-mq/millrace/internal/rdb"
	"github.com/millrace-mq/millrace/internal/resp"
)

// ParseManifest returns the files that a manifest names, in the order in which
// they load: the base, then the increments. Files marked as history are left out.
func ParseManifest(text []byte) ([]string, error) {
	var base, increments []string
	number, lastSeq := 0, uint64(0)
	for line := range strings.Lines(string(text)) {
		number++
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		entry, err := parseEntry(line)
		switch {
		case err != nil, entry.kind == "h":
		case entry.kind == "b" && base == nil:
			base = []string{entry.name}
		case entry.kind == "i" && entry.seq > lastSeq:
			increments, lastSeq = append(increments, entry.name), entry.seq
		default:
			err = errors.New("its type is unknown, or it is out of order")
		}
		if err != nil {
			return nil, fmt.Errorf("%w: line %d: %w", rdb.ErrCorrupt, number, err)
		}
	}
	if base == nil && increments == nil {
		return nil, fmt.Errorf("%w: it names no file", rdb.ErrCorrupt)
	}
	return append(base, increments...), nil
}

// Manifest returns a manifest that names one base file.
func Manifest(base string) []byte {
	return append(resp.AppendQuoted([]byte("file "), []byte(base)), " seq 1 type b\n"...)
}

type entry struct {
	name, kind string
	seq        uint64
}

// parseEntry reads pairs of words, such as: file "a b.1.incr.aof" seq 1 type i
func parseEntry(line string) (e entry, err error) {
	words, ok := resp.SplitWords([]byte(line))
	if !ok || len(words)%2 != 0 {
		return e, errors.New("it is not made of names and values")
	}
	for pair := range slices.Chunk(words, 2) {
		switch value := string(pair[1]); string(pair[0]) {
		case "file":
			e.name = value
		case "type":
			e.kind = value
		case "seq":
			e.seq, err = strconv.ParseUint(value, 10, 64)
		}
	}
	if err == nil && (e.name != filepath.Base(e.name) || !filepath.IsLocal(e.name)) {
		err = fmt.Errorf("%q is not a file's name", e.name)
	}
	return e, err
}
