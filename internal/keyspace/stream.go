package keyspace

import "github.com/millrace-mq/millrace/internal/effect"

func (tx *Tx) replayStream(effect.Op, []byte, *effect.Reader) error { return effect.ErrMalformed }

// streamIndex is what a database knows of its streams beyond their keys.
type streamIndex struct{}

// capture is called for each PUBLISH, before the message is noted.
func (tx *Tx) capture(_, _ []byte) error { return nil }
