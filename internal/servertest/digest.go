package servertest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Exchange is a command and its reply.
type Exchange struct {
	Args  []string
	Reply Reply
}

// String writes the exchange as a transcript does, less the connection.
func (e Exchange) String() string { return fmt.Sprintf("%s\n  %s", FormatCommand(e.Args), e.Reply) }

// Digest is all that ordinary commands can read of a keyspace, in a fixed order.
type Digest []Exchange

// Digest reads every database with commands that Redis has too. The connection
// must speak RESP2, and is left on database 0.
func (c *Client) Digest() Digest {
	c.t.Helper()
	var d Digest
	for line := range strings.Lines(c.Must("INFO", "keyspace").Text) {
		name, _, _ := strings.Cut(line, ":")
		if db, ok := strings.CutPrefix(name, "db"); ok {
			listed := c.exchange([][]string{{"SELECT", db}, {"KEYS", "*"}})
			if keys := c.digestKeys(slices.Sorted(slices.Values(listed[1].Reply.Texts()))); len(keys) > 0 {
				d = slices.Concat(d, listed[:1], keys)
			}
		}
	}
	c.Must("SELECT", "0")
	return d
}

// FullDigest adds the function libraries, and what only millrace keeps.
func (c *Client) FullDigest() Digest {
	c.t.Helper()
	d := c.Digest()
	var reads [][]string
	for _, e := range d {
		switch e.Args[0] {
		case "SELECT":
			reads = append(reads, e.Args)
		case "XINFO":
			key := e.Args[2]
			reads = append(reads, []string{"XCFGGET", key}, []string{"XSCHEDULED", key, "COUNT", "1000000"})
			e.Reply.Fields(func(groups *Reply) {
				for _, group := range groups.Elems {
					reads = append(reads, []string{"XGROUP", "CONFIG", key, group.Elems[1].Text})
				}
			}, "groups")
		}
	}
	d = append(d, c.exchange(append(reads, []string{"SELECT", "0"}, []string{"FUNCTION", "LIST", "WITHCODE"}))...)
	d[len(d)-1].Reply.Sort(1)
	return d
}

func (c *Client) digestKeys(keys []string) Digest {
	var types, reads, fields [][]string
	for _, key := range keys {
		types = append(types, []string{"TYPE", key})
	}
	for _, e := range c.exchange(types) {
		key := e.Args[1]
		read, ok := map[string][]string{
			"string": {"GET", key},
			"list":   {"LRANGE", key, "0", "-1"},
			"set":    {"SMEMBERS", key},
			"hash":   {"HGETALL", key},
			"zset":   {"ZRANGE", key, "0", "-1", "WITHSCORES"},
			"stream": {"XINFO", "STREAM", key, "FULL", "COUNT", "0"},
		}[e.Reply.Text]
		if !ok {
			c.t.Fatalf("KEYS lists a key that cannot be read: %s", e)
		}
		reads = append(reads, read, []string{"PEXPIRETIME", key})
	}
	var d Digest
	for key := range slices.Chunk(c.exchange(reads), 2) {
		// As in Redis, a hash whose fields have all just expired is still listed.
		if key[0].Args[0] != "HGETALL" || len(key[0].Reply.Elems) > 0 {
			d = append(d, key...)
		}
	}
	for i := range d {
		switch e := &d[i]; e.Args[0] {
		case "SMEMBERS":
			e.Reply.Sort(1)
		case "HGETALL":
			e.Reply.Sort(2)
			args := []string{"HPEXPIRETIME", e.Args[1], "FIELDS", strconv.Itoa(len(e.Reply.Elems) / 2)}
			for pair := range slices.Chunk(e.Reply.Elems, 2) {
				args = append(args, pair[0].Text)
			}
			fields = append(fields, args)
		case "XINFO":
			// The first two describe storage. A read that finds nothing
			// moves the third, and is not worth a write to disk.
			e.Reply.Fields(func(r *Reply) { r.Text = wildcard }, "radix-tree-keys", "radix-tree-nodes", "seen-time")
		}
	}
	return append(d, c.exchange(fields)...)
}

func (c *Client) exchange(commands [][]string) Digest {
	c.t.Helper()
	var d Digest
	for i, r := range c.Pipeline(commands...) {
		if d = append(d, Exchange{commands[i], r}); r.Failed() {
			c.t.Fatalf("reading the keyspace: %s", d[i])
		}
	}
	return d
}

// Diff describes the first difference of d from want, or returns "".
func (d Digest) Diff(want Digest) string {
	at := func(d Digest, i int) string {
		if i >= len(d) {
			return "nothing more"
		}
		return d[i].String()
	}
	for i := range max(len(d), len(want)) {
		if i >= min(len(d), len(want)) || !slices.Equal(d[i].Args, want[i].Args) || !d[i].Reply.Equal(want[i].Reply) {
			return fmt.Sprintf(" got %s\nwant %s", at(d, i), at(want, i))
		}
	}
	return ""
}
