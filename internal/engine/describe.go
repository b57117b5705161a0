package engine

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

type flag struct {
	set  bool
	name string
}

func namesOf(flags ...flag) (names []string) {
	for _, f := range flags {
		if f.set {
			names = append(names, f.name)
		}
	}
	return names
}

// Describe returns c's line in CLIENT LIST. Clients read its fields by name and
// some by position, so those that count Redis's own buffers stay, as 0.
func (e *Engine) Describe(c *Client) string {
	t := &c.tracking
	flags := namesOf(flag{c.monitor, "O"}, flag{c.subscriptions > 0, "P"}, flag{c.multi.open, "x"},
		flag{c.state == blocked || c.state == paused, "b"}, flag{t.on, "t"}, flag{t.redirectBroken, "R"}, flag{t.broadcast, "B"},
		flag{c.spoiled, "d"}, flag{c.Unix, "U"}, flag{c.NoEvict, "e"}, flag{c.NoTouch, "T"})
	queued, lastCommand, events := -1, "NULL", "r"
	if c.multi.open {
		queued = len(c.multi.specs)
	}
	if c.lastCommand != nil {
		lastCommand = c.lastCommand.Name
	}
	unsent := c.out.unsent.Load()
	if unsent > 0 {
		events = "rw"
	}
	return fmt.Sprintf("id=%d addr=%s laddr=%s fd=%d name=%s age=%d idle=%d flags=%s db=%d sub=%d psub=%d ssub=%d multi=%d "+
		"watch=%d qbuf=%d qbuf-free=0 argv-mem=%d multi-mem=%d rbs=0 rbp=0 obl=0 oll=0 omem=%d tot-mem=%d events=%s cmd=%s "+
		"user=%s redir=%d resp=%d lib-name=%s lib-ver=%s io-thread=0 tot-net-in=%d tot-net-out=%d tot-cmds=%d",
		c.ID, c.Addr, c.LocalAddr, c.FD, c.Name, (e.elapsed-c.created)/time.Second, (e.elapsed-c.active)/time.Second,
		cmp.Or(strings.Join(flags, ""), "N"), c.db,
		e.topics[channels].Count(c), e.topics[patterns].Count(c), e.topics[shards].Count(c), queued,
		len(c.watches), c.buffered.Load(), c.held.Bytes(), c.multi.queue.Bytes(), unsent, c.memoryBytes(), events, lastCommand,
		c.User.Name, t.redirectID(), c.protocol(), c.LibName, c.LibVersion, c.bytesIn, c.bytesOut, c.commands)
}
