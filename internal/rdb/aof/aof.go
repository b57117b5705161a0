// Package aof reads Redis's append-only files and the manifest that lists them.
//
// A file is an optional RDB preamble, then commands as a client would send
// them, with annotation lines that start with '#' between them.
package aof

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/millrace-mq/millrace/internal/rdb"
)

// ErrTruncated marks a file that ends within a command or a transaction, as
// when its server was killed. All that came before has been fed to the Sink.
var ErrTruncated = errors.New("the last write is incomplete")

// A Sink receives the preamble, if there is one, and then the commands.
type Sink interface {
	rdb.Sink
	// Command is never given MULTI or EXEC, nor part of a transaction that
	// lacks its EXEC. args is valid only during the call.
	Command(args [][]byte) error
}

// Read feeds the file in r to sink.
func Read(r io.ReadSeeker, sink Sink) error {
	p := &parser{in: bufio.NewReaderSize(r, 256<<10)}
	if head, _ := p.in.Peek(len("VALKEY")); rdb.HasMagic(head) { // a failed read fails again below
		var err error
		if p.offset, err = rdb.Read(p.in, sink); err != nil {
			return err
		}
		if _, err = r.Seek(p.offset, io.SeekStart); err != nil {
			return err
		}
		p.in.Reset(r)
	}
	for {
		start := p.offset
		err := p.transaction()
		for i := 0; err == nil && i < len(p.commands); i++ {
			err = sink.Command(p.commands[i])
		}
		switch {
		case errors.Is(err, io.EOF) && p.offset == start:
			return nil
		case errors.Is(err, io.EOF):
			return fmt.Errorf("at byte %d: %w", start, ErrTruncated)
		case err != nil:
			return fmt.Errorf("at byte %d: %w", start, err)
		}
	}
}

type parser struct {
	in     *bufio.Reader
	offset int64

	// The commands of one transaction, their arguments and those bytes.
	commands [][][]byte
	args     [][]byte
	text     []byte
}

// transaction reads one command, one annotation, or all from MULTI to EXEC.
func (p *parser) transaction() error {
	p.commands, p.args, p.text = p.commands[:0], p.args[:0], p.text[:0]
	for open := false; ; {
		args, err := p.command()
		switch {
		case err != nil:
			return err
		case args == nil:
		case bytes.EqualFold(args[0], []byte("multi")):
			open = true
		case bytes.EqualFold(args[0], []byte("exec")):
			open = false
		default:
			p.commands = append(p.commands, args)
		}
		if !open {
			return nil
		}
	}
}

// command returns nil for an annotation.
func (p *parser) command() ([][]byte, error) {
	if next, _ := p.in.Peek(1); string(next) == "#" {
		_, err := p.line()
		return nil, err
	}
	n, err := p.count('*', 1)
	if err != nil {
		return nil, err
	}
	first := len(p.args)
	for range n {
		size, err := p.count('$', 0)
		if err == nil {
			err = p.argument(size)
		}
		if err != nil {
			return nil, err
		}
	}
	return slices.Clip(p.args[first:]), nil
}

func (p *parser) line() ([]byte, error) {
	line, err := p.in.ReadSlice('\n')
	p.offset += int64(len(line))
	if errors.Is(err, bufio.ErrBufferFull) {
		err = fmt.Errorf("%w: a line does not end", rdb.ErrCorrupt)
	}
	return line, err
}

// count reads a line that holds a mark and a number.
func (p *parser) count(mark byte, least int64) (int, error) {
	line, err := p.line()
	if len(line) > 0 && line[0] != mark {
		return 0, fmt.Errorf("%w: expected '%c' and found %.20q", rdb.ErrCorrupt, mark, line)
	}
	if err != nil {
		return 0, err
	}
	n, err := strconv.ParseInt(string(bytes.TrimSuffix(line[1:], []byte("\r\n"))), 10, 32)
	if err != nil || n < least {
		return 0, fmt.Errorf("%w: bad length %.20q", rdb.ErrCorrupt, line)
	}
	return int(n), nil
}

// argument reads size bytes and a line end, allocating only as they arrive.
func (p *parser) argument(size int) error {
	start := len(p.text)
	for left := size + 2; left > 0; {
		part, err := p.in.Peek(min(left, p.in.Size()))
		if err != nil {
			return err
		}
		p.text = append(p.text, part...)
		n, _ := p.in.Discard(len(part)) // they are buffered
		p.offset += int64(n)
		left -= n
	}
	end := start + size
	if string(p.text[end:]) != "\r\n" {
		return fmt.Errorf("%w: an argument is not of its stated length", rdb.ErrCorrupt)
	}
	p.args = append(p.args, p.text[start:end:end])
	return nil
}
