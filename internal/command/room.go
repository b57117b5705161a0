package command

import (
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

const errNoRoom = resp.Error("OOM command not allowed when data would fill 85% of 'memory-limit', or of the container's or machine's memory")

// CheckRoom refuses to add so many bytes if the process would not survive it.
// Memory is otherwise checked only between transactions, by what was sent.
func CheckRoom(tx *keyspace.Tx, bytes int) error {
	// What grows is copied, by a snapshot if not at once.
	if tx.HeldBytes()+2*int64(bytes) > tx.Config.Ceiling() {
		return errNoRoom
	}
	return nil
}

// CheckPadding is CheckRoom for a string that is to reach a length.
func CheckPadding(tx *keyspace.Tx, text []byte, length int) error {
	const notableBytes = 1 << 10
	if length-len(text) < notableBytes {
		return nil
	}
	return CheckRoom(tx, length-len(text))
}
