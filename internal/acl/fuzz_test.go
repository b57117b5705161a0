package acl

import (
	"bytes"
	"strings"
	"testing"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/config"
)

// FuzzRules checks that rules apply whole or not at all, and that a user who is
// saved and loaded may do just the same.
func FuzzRules(f *testing.F) {
	f.Add("on,>p,~a*,%R~b?,&c[d],+@read,-get,+get|a", "ab")
	f.Add("nopass,allkeys,(+set %W~x),(&*,+@all -config|get),+config,-@write", "x")
	f.Add("reset,allchannels,+@all,clearselectors,#"+hash("p")+",<p", "")
	f.Add("(&))", "")
	table := command.NewTable(command.Family{Commands: []command.Spec{
		{Name: "get", Arity: 2, Flags: command.ReadOnly, Keys: command.Key(command.RO | command.Reads)},
		{Name: "set", Arity: 2, Flags: command.Write, Keys: command.Key(command.OW | command.Updates)},
		{Name: "publish", Arity: 2, Flags: command.PubSub, Channels: func(args [][]byte) ([][]byte, bool) { return args[1:], false }},
		{Name: "config", Arity: -2, Subcommands: []command.Spec{{Name: "get", Arity: 2, Flags: command.Admin}}},
	}})
	f.Fuzz(func(t *testing.T, rules, name string) {
		live, _ := NewRegistry(table, config.Default())
		loaded, _ := NewRegistry(table, config.Default())
		if err := live.Set("u", []string{"+get", "~kept"}); err != nil {
			t.Fatal(err)
		}
		before := live.Get("u").String()
		if live.Set("u", strings.Split(rules, ",")) != nil && live.Get("u").String() != before {
			t.Fatalf("refused rules left %s", live.Get("u"))
		}
		if err := loaded.Adopt([]byte(strings.Join(live.Lines(), "\n")), ""); err != nil {
			t.Fatalf("%s does not load: %v", live.Get("u"), err)
		}
		was, is := live.Get("u"), loaded.Get("u")
		for _, spec := range table.All() {
			for word := range bytes.SplitSeq([]byte(name+" kept a"), []byte(" ")) {
				if args := [][]byte{[]byte(spec.Name), word}; (was.Check(spec, args) == nil) != (is.Check(spec, args) == nil) ||
					was.Accepts(word) != is.Accepts(word) {
					t.Fatalf("%s loads as %s, which differs on %q", was, is, args)
				}
			}
		}
	})
}
