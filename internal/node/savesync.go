package node

import (
	"fmt"
	"time"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/engine"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

// syncPatience is how long a client of SYNC may take over a few megabytes.
const syncPatience = time.Minute

func (s *saver) sync(tx *keyspace.Tx, _ [][]byte, _ *resp.Writer) error {
	n := s.node
	file, committed, client := n.freeze(tx), n.engine.Committed(), n.engine.Current()
	return engine.Offload(func(send func([]byte) error) error {
		defer file.Snapshot.Release()
		if err := committed(); err != nil {
			return err
		}
		// The length comes first. Measuring it also finds any damage while an
		// error can still be the reply.
		length := 0
		err := n.writeFile(file, writerFunc(func(p []byte) (int, error) { length += len(p); return len(p), nil }), false)
		if err != nil {
			return err
		}
		if send = n.impatient(client, send); send(fmt.Appendf(nil, "$%d\r\n", length)) == nil {
			// After a failure, the early end of the connection tells the client.
			_ = file.Write(writerFunc(func(p []byte) (int, error) { return len(p), send(p) }))
		}
		return n.engine.Do(func(*keyspace.Tx) error { n.engine.Close(client); return nil })
	})
}

// impatient returns a send that cuts off a client whose snapshot costs too much,
// as no dead chunk file is removed while it is open.
func (n *Node) impatient(client *engine.Client, send func([]byte) error) func([]byte) error {
	cutOff := func(reason string) {
		n.engine.Logger.Warn("closed a client that was fetching an RDB file", "reason", reason, "addr", client.Addr)
		_ = n.engine.Do(func(*keyspace.Tx) error { n.engine.Kill(client); return nil }) // a failed log stops the server
	}
	hadRoom := false // a disk that was full to begin with can still be copied
	return func(p []byte) error {
		hasRoom := n.log == nil || n.log.Room() == nil
		if hadRoom && !hasRoom {
			cutOff("the disk filled meanwhile")
		}
		hadRoom = hasRoom
		stop := n.engine.Clock.AfterFunc(syncPatience, func() { cutOff("it stopped reading") })
		defer stop()
		return send(p)
	}
}

func (s *saver) replconf(_ *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	if len(args)%2 == 0 {
		return command.ErrSyntax
	}
	for i := 1; i < len(args); i += 2 {
		switch option := args[i]; {
		case command.Is(option, "listening-port"):
			// A replica would go on to SYNC, and then take a copy that stands still for a live one.
			s.node.engine.Kill(s.node.engine.Current())
			return resp.Error("ERR millrace does not take part in Redis's replication")
		case !command.Is(option, "capa") && !command.Is(option, "rdb-only"):
			return resp.Errorf("ERR Unrecognized REPLCONF option: %s", command.Quotable(option))
		}
	}
	w.OK()
	return nil
}
