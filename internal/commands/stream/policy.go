package stream

import (
	"github.com/millrace-mq/millrace/internal/ds/stream"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

func xgroupConfig(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	s, g, err := openManaged(tx, args)
	if err != nil {
		return err
	}
	p := *g.Policy()
	settings := []setting{
		number("redeliver", &p.RedeliverMs, stream.MaxMs),
		number("backoff", &p.BackoffMs, stream.MaxMs),
		number("maxdeliveries", &p.MaxDeliveries, stream.MaxPolicyDeliveries),
		text("deadletter", &p.DeadLetter),
		number("consumerttl", &p.ConsumerTTLMs, stream.MaxMs),
	}
	if len(args) == 4 {
		writeSettings(w, settings)
		return nil
	}
	if err := parseSettings(settings, args[4:]); err != nil {
		return err
	}
	w.OK()
	return s.SetPolicy(g, p)
}

func xgroupRedrive(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	limit, err := parseCountOption(args[4:])
	if err != nil {
		return err
	}
	s, g, err := openManaged(tx, args)
	if err != nil {
		return err
	}
	n, err := s.Redrive(g, limit)
	w.Count(n)
	return err
}
