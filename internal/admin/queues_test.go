package admin_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/millrace-mq/millrace/internal/servertest"
	"github.com/millrace-mq/millrace/internal/servertest/gen"
)

func field(r servertest.Reply, name string) servertest.Reply {
	return r.Elems[slices.Index(r.Texts(), name)+1]
}

func keysOf(listing servertest.Reply) (keys []string) {
	for _, q := range field(listing, "queues").Elems {
		keys = append(keys, q.Elems[1].Text)
	}
	return keys
}

func TestTheListingFollowsEveryCommand(t *testing.T) {
	t.Parallel()
	for _, family := range gen.Families() {
		if !slices.Contains([]string{"key", "list", "stream", "sort", "dump"}, family.Name) {
			continue
		}
		n := servertest.Start(t, servertest.Options{Clock: servertest.NewClock(), Settings: []string{"chunk-bytes", "64"}})
		c, g := n.Dial(), gen.New(family, 1, gen.MillraceOnly)
		check := func(after string) {
			want := map[string]int{}
			for _, key := range c.Must("KEYS", "*").Texts() {
				if measure := map[string]string{"list": "LLEN", "stream": "XLEN"}[c.Must("TYPE", key).Text]; measure != "" {
					want[key] = c.Must(measure, key).Int()
				}
			}
			got := map[string]int{}
			for _, q := range field(c.Must("QUEUES", "LIST", "LIMIT", "0", "1000"), "queues").Elems {
				got[q.Elems[1].Text] = q.Elems[5].Int()
			}
			if !maps.Equal(got, want) {
				t.Fatalf("after %s: got %v, want %v", after, got, want)
			}
		}
		for step := range 250 {
			for _, args := range g.Next().Commands {
				if step%3 == 0 { // rolled back
					c.Pipeline([]string{"MULTI", "ATOMIC"}, args, []string{"INCRBY", "n", "x"}, []string{"EXEC"})
				} else { // so that nothing blocks
					c.Pipeline([]string{"MULTI"}, args, []string{"EXEC"})
				}
				check(fmt.Sprint(args))
			}
		}
		n.Restart()
		c = n.Dial()
		check("a restart")
	}
}

func TestPagesOfManyQueuesFitTogether(t *testing.T) {
	t.Parallel()
	const queues = 5000 // more than one turn takes
	c := servertest.Start(t, servertest.Options{}).Dial()
	var pushes [][]string
	var names []string
	depth := func(name string) int { return 1 + int(name[len(name)-1]-'0') }
	for _, i := range rand.New(rand.NewPCG(1, 1)).Perm(queues) {
		name := "Q:" + strconv.Itoa(i)
		names, pushes = append(names, name), append(pushes, append([]string{"RPUSH", name}, make([]string, depth(name))...))
	}
	c.Pipeline(pushes...)
	slices.Sort(names)
	slices.SortStableFunc(names, func(a, b string) int { return depth(b) - depth(a) })
	for _, page := range [][2]int{{0, 0}, {0, 7}, {495, 10}, {100, 3000}, {4990, 50}, {9000, 5}} {
		list := []string{"QUEUES", "LIST", "SORTBY", "waiting", "LIMIT", strconv.Itoa(page[0]), strconv.Itoa(page[1])}
		for _, got := range []servertest.Reply{c.Must(list...), c.Pipeline([]string{"MULTI"}, list, []string{"EXEC"})[2].Elems[0]} {
			if want := names[min(page[0], queues):min(page[0]+page[1], queues)]; !slices.Equal(keysOf(got), want) ||
				field(got, "count").Int() != queues || field(got, "waiting").Int() != queues*11/2 {
				t.Errorf("page %v: got %.300s", page, got)
			}
		}
	}

	c.Must("ACL", "SETUSER", "ann", "on", "nopass", "~Q:49*", "+@all")
	c.Must("AUTH", "ann", "x")
	if got := keysOf(c.Must("QUEUES", "LIST", "MATCH", "q:*00", "TYPE", "list")); !slices.Equal(got, []string{"Q:4900"}) {
		t.Errorf("ann found %v", got)
	}
	for _, bad := range []string{"MATCH", "TYPE hash", "SORTBY x", "LIMIT 1", "LIMIT -1 1", "LIMIT 0 9999999999"} {
		if got := c.Do(strings.Fields("QUEUES LIST " + bad)...); got.Kind != servertest.Error {
			t.Errorf("%s: got %.100s", bad, got)
		}
	}
}

func TestAPageShowsTheGroupsThatAreFurthestBehind(t *testing.T) {
	t.Parallel()
	c := servertest.Start(t, servertest.Options{}).Dial()
	c.Must("XADD", "jobs", "*", "a", "b")
	c.Must("EVAL", "for i = 1, 6000 do redis.call('XGROUP', 'CREATE', 'jobs', i, i == 999 and 0 or '$') end", "0")
	q := field(c.Must("QUEUES", "LIST"), "queues").Elems[0]
	if groups := field(q, "groups").Elems; len(groups) != 5000 || groups[0].Elems[1].Text != "999" || field(q, "group-count").Int() != 6000 {
		t.Errorf("got %.400s", q)
	}
}

func TestLagAndAgeSurviveDeletions(t *testing.T) {
	t.Parallel()
	clock := servertest.NewClock()
	c := servertest.Start(t, servertest.Options{Clock: clock, Settings: []string{"chunk-bytes", "64"}}).Dial()
	var ids []string
	for range 40 {
		ids = append(ids, c.Must("XADD", "jobs", "*", "a", "b").Text)
		clock.Advance(time.Second)
	}
	c.Must("XGROUP", "CREATE", "jobs", "g", "0")
	for _, i := range []int{35, 17, 16, 2} {
		c.Must("XDEL", "jobs", ids[i])
		ids = slices.Delete(ids, i, i+1)
	}
	for i, id := range ids {
		addedMs, _ := strconv.Atoi(strings.TrimSuffix(id, "-0"))
		q := c.Must("QUEUES", "INFO", "jobs")
		if field(q, "waiting").Int() != len(ids)-i || field(q, "oldest-ms").Int() != int(clock.Now().UnixMilli())-addedMs {
			t.Fatalf("before entry %d: got %s", i, q)
		}
		c.Must("XREADGROUP", "GROUP", "g", "w", "COUNT", "1", "NOACK", "STREAMS", "jobs", ">")
	}
}

func TestAListsAgeIsCloseAndNeverTooHigh(t *testing.T) {
	t.Parallel()
	const backlogSeconds = 300
	clock := servertest.NewClock()
	c := servertest.Start(t, servertest.Options{Clock: clock}).Dial()
	for second := range 3 * backlogSeconds {
		if c.Must("LPUSH", "jobs", "a", "b"); second > backlogSeconds {
			c.Must("RPOP", "jobs", "2")
		}
		want := 1000 * min(second, backlogSeconds)
		if got := field(c.Must("QUEUES", "INFO", "jobs"), "oldest-ms").Int(); got > want || got < want*85/100 {
			t.Fatalf("after %d s: got %d ms, want about %d", second, got, want)
		}
		clock.Advance(time.Second)
	}
}
