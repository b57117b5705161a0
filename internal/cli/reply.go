package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/millrace-mq/millrace/internal/resp"
)

// reply is one RESP2 or RESP3 value.
type reply struct {
	kind  resp.Type
	text  string
	elems []reply // a map's keys and values alternate
}

func (r reply) isAggregate() bool {
	return r.kind == resp.TypeArray || r.kind == resp.TypeSet || r.kind == resp.TypeMap || r.kind == resp.TypePush
}

// maxDepth is far above what a script can nest, and keeps the stack bounded.
const maxDepth = 10_000

// readReply allocates only as bytes arrive, whatever lengths they claim.
func readReply(in *bufio.Reader, depth int) (reply, error) {
	line, err := in.ReadString('\n')
	if err != nil {
		return reply{}, err
	}
	malformed := func() (reply, error) { return reply{}, fmt.Errorf("%.40q is not Redis's protocol", line) }
	r := reply{kind: resp.Type(line[0])}
	header := strings.TrimSuffix(line[1:], "\r\n")
	switch r.kind {
	case resp.TypeStatus, resp.TypeError, resp.TypeInt, resp.TypeNull, resp.TypeBool, resp.TypeDouble, resp.TypeBigNumber:
		r.text = header
		return r, nil
	}
	n, err := strconv.ParseInt(header, 10, 62)
	switch {
	case err != nil || n < -1:
		return malformed()
	case depth > maxDepth:
		return r, errors.New("the reply is nested too deeply")
	case n == -1:
		return reply{kind: resp.TypeNull}, nil
	case r.kind == resp.TypeBulk || r.kind == resp.TypeVerbatim:
		if r.text, err = readText(in, n); r.kind == resp.TypeVerbatim {
			_, r.text, _ = strings.Cut(r.text, ":") // after the name of its format
		}
		return r, err
	case !r.isAggregate():
		return malformed()
	case r.kind == resp.TypeMap:
		n *= 2
	}
	for range n {
		elem, err := readReply(in, depth+1)
		if err != nil {
			return r, err
		}
		r.elems = append(r.elems, elem)
	}
	return r, nil
}

func readText(in *bufio.Reader, length int64) (string, error) {
	var text strings.Builder
	for left := length; left > 0; left = length - int64(text.Len()) {
		part, err := in.Peek(int(min(left, int64(in.Size()))))
		if err != nil {
			return "", io.ErrUnexpectedEOF
		}
		text.Write(part)
		_, _ = in.Discard(len(part)) // they are buffered
	}
	_, err := in.Discard(len("\r\n"))
	return text.String(), err
}
