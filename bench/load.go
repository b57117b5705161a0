//go:build linux

package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// A load is a workload's connections at work on one server. Each sends a
// batch, waits for all its replies and sends the next, unless it is paced.
type load struct {
	*poller
	*workload
	server    *server
	start     time.Time
	pacedFrom time.Duration

	limit    int // no operation is sent beyond this many
	sent     int
	answered int
	consumed int // popped, acknowledged or delivered
	latency  histogram
	lateness histogram // of paced sends, which no server can make up for

	producers []*sender
	held      []*sender // publishers that are too far ahead of the subscribers
}

// sender is a connection that repeats one batch.
type sender struct {
	*conn
	scan     func(in []byte) (used, replies int, err error)
	batch    *batch
	awaiting int // replies
	sentAt   time.Duration
}

func newLoad(s *server, w *workload, limit int) (*load, error) {
	p, err := newPoller()
	l := &load{poller: p, workload: w, server: s, start: time.Now(), limit: limit}
	each := func(n int, connect func() error) {
		for i := 0; i < n && err == nil; i++ {
			err = connect()
		}
	}
	each(w.parked.times, l.addParked())
	switch command, _, _ := strings.Cut(w.consume, " "); command {
	case "XREADGROUP":
		each(w.consumers, l.addGroupReader)
	case "SUBSCRIBE":
		each(w.consumers, l.addSubscriber)
	default:
		each(w.consumers, l.addPopper)
	}
	each(min(1, len(w.alongside)), func() error { return l.addRepeater(w.alongside, 1, func(int) {}) })
	each(w.conns, l.addProducer)
	for i := 0; i < len(l.producers) && err == nil && w.rate == 0; i++ {
		err = l.produce(l.producers[i], l.now())
	}
	l.pacedFrom = l.now()
	return l, err
}

func (l *load) now() time.Duration { return time.Since(l.start) }

// connect returns a connection on which the commands have been answered.
func (l *load) connect(commands ...string) (*conn, error) {
	socket, err := l.server.dial(commands...)
	if err != nil {
		return nil, err
	}
	return l.add(socket)
}

func (l *load) newSender(b *batch) (*sender, error) {
	c, err := l.connect()
	return &sender{conn: c, batch: b, scan: new(scanner).scan}, err
}

// onReplies calls answered whenever replies come, with how many operations they end.
func (s *sender) onReplies(answered func(ops int) error) {
	unfinished := func() int { return (s.awaiting + s.batch.replies - 1) / s.batch.replies * s.batch.ops }
	s.receive = func(in []byte) (int, error) {
		used, replies, err := s.scan(in)
		if err != nil || replies == 0 {
			return used, err
		}
		before := unfinished()
		s.awaiting -= replies
		return used, answered(before - unfinished())
	}
}

func (l *load) sendBatch(s *sender, seq int, at time.Duration) error {
	s.awaiting += s.batch.answers * s.batch.replies
	s.sentAt = at
	return s.send(s.batch.fill(uint64(seq), at))
}

func (l *load) addProducer() error {
	s, err := l.server.producer(l)
	if err != nil {
		return err
	}
	s.onReplies(func(ops int) error {
		l.answered += ops
		if l.rate > 0 {
			return nil
		}
		now := l.now()
		l.latency.add(now-s.sentAt, ops)
		if s.awaiting > 0 {
			return nil
		} else if l.tooFarAhead() {
			l.held = append(l.held, s)
			return nil
		}
		return l.produce(s, now)
	})
	l.producers = append(l.producers, s)
	return nil
}

func (l *load) respProducer() (*sender, error) {
	return l.newSender(newBatch(l.op, l.depth, l.workload))
}

func (l *load) produce(s *sender, at time.Duration) error {
	if l.sent >= l.limit {
		return nil
	}
	l.sent += l.depth
	return l.sendBatch(s, l.sent-l.depth, at)
}

// fanOut is how many times each operation is consumed.
func (l *load) fanOut() int {
	if strings.HasPrefix(l.consume, "SUBSCRIBE") {
		return l.consumers
	}
	return min(1, l.consumers)
}

// tooFarAhead keeps subscribers from being dropped as slow.
func (l *load) tooFarAhead() bool {
	return l.fanOut() > 1 && (l.answered-l.consumed/l.consumers)*(l.payload+40) > 2<<20
}

// addRepeater sends op for as long as the load runs.
func (l *load) addRepeater(op string, depth int, done func(ops int)) error {
	s, err := l.newSender(newBatch(op, depth, l.workload))
	if err != nil {
		return err
	}
	seq := 0
	again := func(ops int) error {
		if done(ops); s.awaiting > 0 {
			return nil
		}
		seq += depth
		return l.sendBatch(s, seq, 0)
	}
	s.onReplies(again)
	return again(0)
}

func (l *load) addPopper() error {
	return l.addRepeater(l.consume, l.depth, func(ops int) { l.consumed += ops })
}

// addParked returns a function that adds a client which is never answered again.
func (l *load) addParked() func() error {
	b, seq := newBatch(l.parked.op, 1, l.workload), 0
	return func() error {
		s, err := l.newSender(b)
		if seq++; err != nil {
			return err
		}
		s.onReplies(func(int) error { return nil })
		return l.sendBatch(s, seq, 0)
	}
}

// addSubscriber counts messages by their size, which is the same for all.
func (l *load) addSubscriber() error {
	c, err := l.connect(l.consume)
	if err != nil {
		return err
	}
	size := len(newBatch("message "+commands(l.consume)[0][1]+" {val}", 1, l.workload).wire)
	c.receive = func(in []byte) (int, error) {
		if len(in) >= size && !bytes.HasPrefix(in[1:], []byte("3\r\n$7\r\nmessage\r\n")) {
			return 0, fmt.Errorf("not a message: %.40q", in)
		}
		l.consumed += len(in) / size
		return len(in) / size * size, nil
	}
	return nil
}

// addGroupReader sends each XACK along with the next XREADGROUP. Entries have one field.
func (l *load) addGroupReader() error {
	c, err := l.connect()
	if err != nil {
		return err
	}
	read := newBatch(l.consume, 1, l.workload).fill(uint64(c.id), 0)
	var ids, out []byte
	var received, acking int
	s := scanner{onBulk: func(i int, text []byte) {
		if i%3 == 1 { // after the key come an ID, a field and a value, over and over
			ids = append(strconv.AppendInt(append(ids, '$'), int64(len(text)), 10), "\r\n"...)
			ids = append(append(ids, text...), "\r\n"...)
			received++
		} else if l.rate > 0 && i%3 == 0 && i > 0 {
			sent, _ := strconv.ParseInt(string(text[:13]), 10, 64)
			l.latency.add(l.now()-time.Duration(sent)-l.delay, 1)
		}
	}}
	c.receive = func(in []byte) (int, error) {
		used, replies, err := s.scan(in)
		if replies > 0 && acking > 0 {
			l.consumed, acking, replies = l.consumed+acking, 0, replies-1
		}
		if err != nil || replies == 0 {
			return used, err
		}
		out = strconv.AppendInt(append(out[:0], '*'), int64(3+received), 10)
		out = append(append(append(out, "\r\n$4\r\nXACK\r\n$1\r\ns\r\n$1\r\ng\r\n"...), ids...), read...)
		ids, acking, received = ids[:0], received, 0
		return used, c.send(out)
	}
	return c.send(read)
}

// pace sends what is due at the offered rate, whether or not replies have come.
func (l *load) pace() error {
	for l.sent < l.limit {
		due := l.pacedFrom + time.Duration(float64(l.sent)/l.rate*1e9)
		if wait := due - l.now(); wait > 0 {
			return l.wakeIn(wait)
		}
		l.lateness.add(l.now()-due, 1)
		if err := l.produce(l.producers[l.sent/l.depth%len(l.producers)], due); err != nil {
			return err
		}
	}
	return nil
}

// progress counts the operations that have gone all the way.
func (l *load) progress() int {
	if l.consumers > 0 {
		return l.consumed
	}
	return l.answered
}

func (l *load) runUntil(done func() bool) (err error) {
	for last, lastAt := 0, l.now(); err == nil && !done(); {
		if l.rate > 0 {
			err = l.pace()
		}
		for ; len(l.held) > 0 && !l.tooFarAhead() && err == nil; l.held = l.held[1:] {
			err = l.produce(l.held[0], l.now())
		}
		err = cmp.Or(err, l.wait())
		if l.progress() > last {
			last, lastAt = l.progress(), l.now()
		} else if l.now()-lastAt > patience {
			return errors.New("no progress for " + patience.String())
		}
	}
	return err
}

// runFor goes on until an operation ends, so that slow ones are timed whole.
func (l *load) runFor(d time.Duration) error {
	end, atEnd := l.now()+d, l.progress()
	return l.runUntil(func() bool {
		if l.now() < end {
			atEnd = l.progress()
		}
		return l.progress() > atEnd
	})
}

// finish runs until every operation up to the limit is answered and consumed.
func (l *load) finish() error {
	err := l.runUntil(func() bool { return l.answered >= l.limit && l.consumed >= l.answered*l.fanOut() })
	if err == nil && l.consumed != l.answered*l.fanOut() {
		return fmt.Errorf("%d produced, but %d consumed", l.answered, l.consumed)
	}
	return err
}

const unlimited = math.MaxInt
