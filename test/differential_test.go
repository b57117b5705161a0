package test

import (
	"flag"
	"fmt"
	"slices"
	"testing"

	"github.com/millrace-mq/millrace/internal/servertest"
	"github.com/millrace-mq/millrace/internal/servertest/gen"
)

var eventClasses = flag.String("events", "KEAnoc", "the keyspace notifications that the differential test compares")

func TestDifferential(t *testing.T) {
	t.Parallel()
	forEachFamily(t, gen.BothServers, nil, agreesWithRedis)
}

func agreesWithRedis(t *testing.T, seed uint64, steps []gen.Step) *failure {
	redis, node := servertest.StartRedis(t), servertest.Start(t, optionsFor(seed))
	ours, theirs := newDriver(t, node), newDriver(t, redis)
	defer redis.Kill()
	defer node.Abort()
	ours.peer, theirs.peer = theirs, ours
	ours.listenForEvents(*eventClasses)
	theirs.listenForEvents(*eventClasses)

	digest := func(d *driver) servertest.Digest {
		digest := d.control().Digest()
		for i := range digest {
			d.rules.Apply(digest[i].Args, &digest[i].Reply)
		}
		d.drain(listener, nil)
		return digest
	}
	for i, step := range steps {
		got, want := ours.run(step), theirs.run(step)
		ours.normalise(got)
		theirs.normalise(want)
		if diff := diffEvents(got, want); diff != "" {
			return &failure{diff, i + 1, ours.sent}
		}
		if i%50 == 49 || i == len(steps)-1 {
			if diff := digest(ours).Diff(digest(theirs)); diff != "" {
				return &failure{"the data is not Redis's:\n" + diff, i + 1, ours.sent}
			}
		}
	}
	return nil
}

func diffEvents(got, want []event) string {
	same := func(a, b event) bool { return a.conn == b.conn && a.Reply.Equal(b.Reply) }
	if slices.EqualFunc(got, want, same) {
		return ""
	}
	for len(got) > 0 && len(want) > 0 && same(got[0], want[0]) {
		got, want = got[1:], want[1:]
	}
	first := func(events []event) string {
		if len(events) == 0 {
			return "nothing more"
		}
		return events[0].String()
	}
	return fmt.Sprintf("millrace: %s\nRedis:    %s", first(got), first(want))
}
