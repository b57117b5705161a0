package sim

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/millrace-mq/millrace/internal/servertest"
	"github.com/millrace-mq/millrace/internal/servertest/gen"
)

// A visitor is a client that goes from node to node.
type visitor struct {
	*world
	dice   *dice
	node   uint64
	client *servertest.Client
}

// visit runs step again and again on a goroutine, until the clients are stopped.
func (w *world) visit(stream uint64, step func(*visitor)) {
	v := &visitor{world: w, dice: newDice(w.seed, 100+stream)}
	w.clients.Go(func() {
		for ; !w.closing.Load(); time.Sleep(time.Millisecond + v.dice.upTo(80*time.Millisecond)) {
			if v.client == nil {
				v.node = 1 + uint64(w.dice.below(int(w.lastID.Load())))
				v.client = w.connect(v.node)
			}
			if v.client != nil {
				step(v)
			}
		}
		v.leave()
	})
}

func (w *world) stopClients() {
	w.closing.Store(true)
	w.clients.Wait()
}

func (v *visitor) leave() {
	if v.client != nil {
		v.client.Close()
	}
	v.client = nil
}

// do returns the last reply, and moves on if this node will not serve.
func (v *visitor) do(commands ...[]string) servertest.Reply {
	reply := within(pick(v.dice, time.Second/4, 3*time.Second), v.client, commands...)
	if refused(reply) || reply.Kind == servertest.Broken {
		v.leave()
	}
	return reply
}

// refused reports whether a reply is one of those that a healthy client may get,
// all of which promise that nothing was done.
func refused(r servertest.Reply) bool {
	return r.Kind == servertest.Error && slices.ContainsFunc(
		[]string{"READONLY", "LOADING", "CLUSTERDOWN", "EXECABORT", "OOM", "MISCONF", "process is dead"},
		func(word string) bool { return strings.Contains(r.Text, word) })
}

// A request is one way to make a call, on keys of one type.
type request struct {
	keyType string
	verb    verb
	// commands are parted by semicolons. K stands for the key and W for the word.
	commands string
}

const (
	claimScript = `local/old=redis.call('GET',KEYS[1])/if/not/old/then/redis.call('MSET',KEYS[1],ARGV[1],KEYS[2],ARGV[1])/end/return/old`
	pushScript  = `redis.call('XADD',KEYS[1],'*','w',ARGV[1])/return/redis.call('XLEN',KEYS[1])`
)

// requests begins each type with a read. A register is kept twice, in K and K2,
// so that half of a transaction would show.
func requests() []request {
	return []request{
		{"register", read, "GET K"},
		{"register", read, "GET K2"},
		{"register", read, "MULTI; GET K; EXEC"},
		{"register", read, "EVAL_RO return/redis.call('GET',KEYS[1]) 1 K"},
		{"register", replace, "MSET K W K2 W"},
		{"register", swap, "MULTI; SET K W; SET K2 W GET; EXEC"},
		{"register", claim, "EVAL " + claimScript + " 2 K K2 W"},
		{"list", read, "LRANGE K 0 -1"},
		{"list", push, "RPUSH K W"},
		{"list", push, "MULTI; RPUSH K W; LLEN K; EXEC"},
		{"list", pop, "LPOP K"},
		{"list", pop, "BLPOP K 0.1"},
		{"stream", read, "XRANGE K - +"},
		{"stream", push, "MULTI; XADD K * w W; XLEN K; EXEC"},
		{"stream", push, "EVAL " + pushScript + " 1 K W"},
	}
}

func (r request) spell(c call) (commands [][]string) {
	for command := range strings.SplitSeq(r.commands, ";") {
		args := strings.Fields(command)
		for i, arg := range args {
			switch arg {
			case "K", "K2":
				args[i] = c.key + arg[1:]
			case "W":
				args[i] = c.word
			default:
				args[i] = strings.ReplaceAll(arg, "/", " ")
			}
		}
		commands = append(commands, args)
	}
	return commands
}

// result puts a reply as the model would.
func (r request) result(reply servertest.Reply) string {
	last := func(reply servertest.Reply) string {
		for len(reply.Elems) > 0 {
			reply = reply.Elems[len(reply.Elems)-1]
		}
		return reply.Text
	}
	if r.verb != read {
		return last(reply)
	}
	words := []string{reply.Text}
	for _, e := range reply.Elems {
		words = append(words, last(e))
	}
	return strings.TrimSpace(strings.Join(words, " "))
}

// call makes a request and records what came of it. It reports whether it succeeded.
func (v *visitor) call(h *history, r request, c call) bool {
	began, node := h.now(), v.node
	reply, at := v.do(r.spell(c)...), time.Now().Format("04:05.000")
	switch {
	case refused(reply):
	case reply.Kind == servertest.Error:
		v.t.Errorf("%v on node %d: %s", c, node, reply)
	case reply.Kind != servertest.Broken:
		h.add(c, began, r.result(reply), node, at)
	case c.verb != read:
		h.add(c, began, unknown, node, at)
	}
	return !reply.Failed()
}

// startCallers starts clients that write and read, and others that only read, and
// so stay with followers and deposed leaders. Keys are used for a short while,
// which keeps the search for an order short.
func (w *world) startCallers(h *history) {
	const writers, readers, keyLife = 4, 3, 3 * time.Second
	start := time.Now()
	for i := range uint64(writers + readers) {
		choices, calls := slices.DeleteFunc(requests(), func(r request) bool { return i >= writers && r.verb != read }), 0
		w.visit(i, func(v *visitor) {
			r := pick(v.dice, choices...)
			calls++
			v.call(h, r, call{fmt.Sprintf("%s:%d:", r.keyType, time.Since(start)/keyLife), r.verb, fmt.Sprintf("client%d-call%d", i, calls)})
			if v.dice.chance(0.01) {
				v.leave()
			}
		})
	}
}

// readAll reads each key once more, which finds any write that has been lost.
func (w *world) readAll(h *history, m *machine) {
	v := &visitor{world: w, dice: w.dice, node: m.id}
	for _, key := range h.keys() {
		r := requests()[slices.IndexFunc(requests(), func(r request) bool { return strings.HasPrefix(key, r.keyType) })]
		w.eventually(10*time.Second, "a read of "+key, func() bool {
			v.client = w.connect(m.id)
			defer v.leave()
			return v.call(h, r, call{key: key, verb: read})
		})
	}
}

// startNews starts publishers, which also keep each message in the list "news", and
// subscribers. Once they have stopped, heard holds what each connection got.
func (w *world) startNews() (heard *[][]string) {
	heard = new([][]string)
	for i := range uint64(2) {
		sent := 0
		w.visit(20+i, func(v *visitor) {
			sent++
			word := fmt.Sprintf("%d-%d", i, sent)
			v.do([]string{"MULTI"}, []string{"RPUSH", "news", word}, []string{"PUBLISH", "news", word}, []string{"EXEC"})
		})
	}
	for i := range uint64(3) {
		w.visit(30+i, func(v *visitor) {
			defer v.leave()
			if v.do([]string{"SUBSCRIBE", "news"}).Failed() {
				return
			}
			defer time.AfterFunc(v.dice.upTo(8*time.Second), v.client.Close).Stop()
			var words []string
			for r := v.client.Read(); !r.Failed(); r = v.client.Read() {
				words = append(words, r.Elems[2].Text)
			}
			w.change(func() { *heard = append(*heard, words) })
		})
	}
	return heard
}

// checkNews returns how many messages were heard. Each connection must have got
// some of the committed ones, in their order.
func (w *world) checkNews(heard [][]string, committed []string) (count int) {
	for _, words := range heard {
		rest := committed
		for _, word := range words {
			i := slices.Index(rest, word)
			if i < 0 {
				w.t.Errorf("a subscriber got %s uncommitted, twice or out of order, among %v", word, words)
				break
			}
			rest, count = rest[i+1:], count+1
		}
	}
	return count
}

// startFamily starts clients that send a family's commands, and ignore the replies.
func (w *world) startFamily(family gen.Family) {
	for i := range uint64(3) {
		g := gen.New(family, w.seed<<8|i, gen.MillraceOnly)
		w.visit(i, func(v *visitor) {
			for range 3 {
				if step := g.Next(); step.Role != gen.Subscriber && v.client != nil {
					v.do(step.Commands...)
				}
			}
		})
	}
}
