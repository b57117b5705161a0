package keyspace

import "github.com/millrace-mq/millrace/internal/effect"

func (tx *Tx) replayHash(effect.Op, []byte, *effect.Reader) error { return effect.ErrMalformed }
