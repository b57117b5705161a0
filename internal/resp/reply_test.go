package resp

import (
	"bufio"
	"strings"
	"testing"
)

func TestBadRepliesAreErrors(t *testing.T) {
	for _, wire := range []string{"\n", "HTTP/1.1 400 Bad Request\r\n", "$-2\r\n", "$999999999999\r\nab", "*999999999999\r\n:1\r\n",
		"%9223372036854775807\r\n", strings.Repeat("*1\r\n", 2*maxDepth) + ":1\r\n"} {
		if _, err := ReadReply(bufio.NewReader(strings.NewReader(wire))); err == nil {
			t.Errorf("%.30q was accepted", wire)
		}
	}
}
