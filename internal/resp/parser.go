package resp

import (
	"bytes"
	"math"

	"github.com/millrace-mq/millrace/internal/ds/bulk"
)

// Limits bounds what a [Parser] accepts.
type Limits struct {
	BulkBytes    int
	InlineBytes  int
	RequestBytes int
	// These two are 0 once the client has signed in.
	LoginArgs, LoginBulkBytes int
}

const (
	minBufferBytes = 2 << 10
	// readBytes is how far a buffer grows only to make fewer reads.
	readBytes = 256 << 10
	// KeptBytes is the largest buffer that outlives the request it grew for.
	KeptBytes = 4 << 20
	// batchRequests bounds one client's turn, so that others get theirs.
	batchRequests = 512
	// countBytes bounds a line that should hold nothing but a number.
	countBytes = 64 << 10
)

const errLoginArgs = Error("ERR Protocol error: unauthenticated multibulk length")

// ErrRequestTooLarge is returned past Limits.RequestBytes.
const ErrRequestTooLarge = Error("ERR Protocol error: request is larger than client-query-buffer-limit")

// Parser turns a stream of bytes into requests, without copying arguments. It
// allocates as bytes arrive, never as lengths claim. The zero value is ready.
type Parser struct {
	buf   []byte
	start int // where the first request not yet returned begins
	batch Requests

	// How far an incomplete request has been checked, so that one that arrives
	// in many pieces is not scanned from its start for each.
	checkedBytes, checkedArgs, missingArgs int
}

// Space returns room for the next read, to be followed by Filled. Requests
// returned before become invalid.
func (p *Parser) Space() []byte {
	rest, size := p.buf[p.start:], cap(p.buf)
	switch {
	case len(rest) > size/2, len(p.buf) == size && size < readBytes:
		if len(p.buf) == size || p.start > 0 {
			size = max(2*size, minBufferBytes)
		}
	case size > KeptBytes && len(rest) < readBytes/2:
		size = readBytes
	}
	if size != cap(p.buf) {
		p.buf = bulk.Append(make([]byte, 0, size), rest)
	} else if p.start > 0 {
		p.buf = append(p.buf[:0], rest...)
	}
	p.start = 0
	return p.buf[len(p.buf):cap(p.buf)]
}

// Filled says that n bytes were read into Space.
func (p *Parser) Filled(n int) { p.buf = p.buf[:len(p.buf)+n] }

// Buffered returns the number of bytes received and not yet returned.
func (p *Parser) Buffered() int { return len(p.buf) - p.start }

// Size returns the memory that the buffer holds.
func (p *Parser) Size() int { return cap(p.buf) }

// Next returns the next complete requests, valid until the next call, or none
// if more bytes are needed. It returns an error only once the requests before
// it are out, since running those may lift a limit. An error is final.
func (p *Parser) Next(limits Limits) (*Requests, error) {
	b := &p.batch
	b.Reset()
	for p.start < len(p.buf) && len(b.ends) < batchRequests {
		args := len(b.args)
		var n int
		var err error
		if in := p.buf[p.start:]; in[0] == '*' {
			n, err = p.multibulk(in, &limits)
		} else {
			n, err = p.inline(in, &limits)
		}
		if n == 0 {
			b.args = b.args[:args]
			if len(b.ends) > 0 {
				break
			}
			if err == nil && p.Buffered()+p.checkedArgs*argBytes > limits.RequestBytes {
				err = ErrRequestTooLarge
			}
			return b, err
		}
		p.start += n
		if len(b.args) > args {
			b.ends = append(b.ends, len(b.args))
		}
	}
	return b, nil
}

// multibulk parses the array at the start of in and returns its size, or 0 if
// it is incomplete.
func (p *Parser) multibulk(in []byte, limits *Limits) (int, error) {
	pos, checked, missing := p.checkedBytes, p.checkedArgs, p.missingArgs
	resumed := pos > 0
	if !resumed {
		count, size := readCount(in)
		switch {
		case size == 0 && len(in) > countBytes:
			return 0, Error("ERR Protocol error: too big mbulk count string")
		case size == 0:
			return 0, nil
		case count > math.MaxInt32:
			return 0, Error("ERR Protocol error: invalid multibulk length")
		case limits.LoginArgs > 0 && count > limits.LoginArgs:
			return 0, errLoginArgs
		}
		pos, missing = size, count
	}
	args := p.batch.args
	for ; missing > 0; missing-- {
		length, size := readCount(in[pos:])
		switch {
		case size == 0 && len(in)-pos > countBytes:
			return 0, Error("ERR Protocol error: too big bulk count string")
		case size == 0:
		case in[pos] != '$':
			return 0, Error("ERR Protocol error: expected '$', got '" + string(in[pos:pos+1]) + "'")
		case length < 0 || length > limits.BulkBytes:
			return 0, Error("ERR Protocol error: invalid bulk length")
		case limits.LoginBulkBytes > 0 && length > limits.LoginBulkBytes:
			return 0, Error("ERR Protocol error: unauthenticated bulk length")
		}
		if size == 0 || length > len(in)-pos-size-2 {
			p.checkedBytes, p.checkedArgs, p.missingArgs = pos, checked, missing
			return 0, nil
		}
		end := pos + size + length
		if !resumed {
			args = append(args, in[pos+size:end:end])
		}
		pos = end + 2
		checked++
	}
	if pos+checked*argBytes > limits.RequestBytes {
		return 0, ErrRequestTooLarge
	}
	if resumed {
		p.checkedBytes, p.checkedArgs, p.missingArgs = 0, 0, 0
		return p.multibulk(in, limits)
	}
	p.batch.args = args
	return pos, nil
}

// readCount reads a type byte, a number and a line end. It returns size 0 if
// the line is incomplete, and n = math.MaxInt if it holds no number.
func readCount(in []byte) (n, size int) {
	if len(in) > 4 && in[1]-'1' < 9 {
		if in[2] == '\r' {
			return int(in[1] - '0'), 4
		}
		if in[3] == '\r' && in[2]-'0' < 10 {
			return int(in[1]-'0')*10 + int(in[2]-'0'), 5
		}
		if len(in) > 5 && in[4] == '\r' && in[2]-'0' < 10 && in[3]-'0' < 10 {
			return int(in[1]-'0')*100 + int(in[2]-'0')*10 + int(in[3]-'0'), 6
		}
	}
	end := bytes.IndexByte(in, '\r')
	if end < 0 || end+2 > len(in) {
		return 0, 0
	}
	if n, ok := ParseInt(in[min(1, end):end]); ok {
		return int(n), end + 2
	}
	return math.MaxInt, end + 2
}

// inline parses a command as typed into a terminal.
func (p *Parser) inline(in []byte, limits *Limits) (int, error) {
	maxBytes := limits.InlineBytes
	if limits.LoginBulkBytes > 0 {
		maxBytes = min(maxBytes, limits.LoginBulkBytes)
	}
	unchecked, _, complete := bytes.Cut(in[p.checkedBytes:], []byte("\n"))
	end := p.checkedBytes + len(unchecked)
	switch {
	case end > maxBytes:
		return 0, Error("ERR Protocol error: too big inline request")
	case !complete:
		p.checkedBytes = end
		return 0, nil
	}
	p.checkedBytes = 0
	args, ok := SplitWords(in[:end])
	if !ok {
		return 0, Error("ERR Protocol error: unbalanced quotes in request")
	}
	if limits.LoginArgs > 0 && len(args) > limits.LoginArgs {
		return 0, errLoginArgs
	}
	p.batch.args = append(p.batch.args, args...)
	return end + 1, nil
}
