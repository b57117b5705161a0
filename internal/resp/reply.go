package resp

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// Reply is one RESP2 or RESP3 value.
type Reply struct {
	Kind  Type
	Text  string
	Elems []Reply // a map's keys and values alternate
}

// IsAggregate reports whether r has elements rather than text.
func (r Reply) IsAggregate() bool {
	return r.Kind == TypeArray || r.Kind == TypeSet || r.Kind == TypeMap || r.Kind == TypePush
}

// Field returns a map's value for a name, or the zero Reply.
func (r Reply) Field(name string) Reply {
	for i := 0; i+1 < len(r.Elems); i += 2 {
		if r.Elems[i].Text == name {
			return r.Elems[i+1]
		}
	}
	return Reply{}
}

// Err returns r as an [Error] if it is one, and otherwise nil.
func (r Reply) Err() error {
	if r.Kind == TypeError {
		return Error(r.Text)
	}
	return nil
}

// maxDepth is far above what a script can nest, and keeps the stack bounded.
const maxDepth = 10_000

// ReadReply reads a reply. It allocates only as bytes arrive, whatever lengths they claim.
func ReadReply(in *bufio.Reader) (Reply, error) { return readReply(in, 0) }

func readReply(in *bufio.Reader, depth int) (Reply, error) {
	line, err := in.ReadString('\n')
	if err != nil {
		return Reply{}, err
	}
	malformed := func() (Reply, error) { return Reply{}, fmt.Errorf("%.40q is not Redis's protocol", line) }
	r := Reply{Kind: Type(line[0])}
	header := strings.TrimSuffix(line[1:], "\r\n")
	switch r.Kind {
	case TypeStatus, TypeError, TypeInt, TypeNull, TypeBool, TypeDouble, TypeBigNumber:
		r.Text = header
		return r, nil
	}
	n, err := strconv.ParseInt(header, 10, 62)
	switch {
	case err != nil || n < -1:
		return malformed()
	case depth > maxDepth:
		return r, errors.New("the reply is nested too deeply")
	case n == -1:
		return Reply{Kind: TypeNull}, nil
	case r.Kind == TypeBulk || r.Kind == TypeVerbatim:
		if r.Text, err = readText(in, n); r.Kind == TypeVerbatim {
			_, r.Text, _ = strings.Cut(r.Text, ":") // after the name of its format
		}
		return r, err
	case !r.IsAggregate():
		return malformed()
	case r.Kind == TypeMap:
		n *= 2
	}
	for range n {
		elem, err := readReply(in, depth+1)
		if err != nil {
			return r, err
		}
		r.Elems = append(r.Elems, elem)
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
