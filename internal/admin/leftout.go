package admin

import (
	"strings"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

// LeftOutFamily names the family that LeftOut returns.
const LeftOutFamily = "left out"

// LeftOut returns Redis's commands that millrace lacks. Each says so, and ACL
// rules that name one still load.
func LeftOut() (specs []command.Spec) {
	for _, group := range []struct {
		names, reply string
		category     command.Category
	}{
		// Clients tell a single server from a cluster by these words.
		{"cluster asking readonly readwrite trimslots", "This instance has cluster support disabled", 0},
		{"replicaof slaveof psync failover", "millrace does not take part in Redis's replication", command.CatAdmin | command.CatDangerous},
		{"migrate restore-asking", "millrace does not move keys between servers: use DUMP and RESTORE", command.CatDangerous},
		{"debug pfdebug pfselftest", "DEBUG command not allowed: it inspects Redis's internals", command.CatAdmin | command.CatDangerous},
		{"hotkeys", "millrace does not profile keys", command.CatAdmin | command.CatDangerous},
		{"arcount ardel ardelrange arget argetrange argrep arinfo arinsert arlastitems arlen armget armset arnext arop " +
			"arring arscan arseek arset", "millrace has no arrays", command.CatArray},
		{"vadd vcard vdim vemb vgetattr vinfo vismember vlinks vrandmember vrange vrem vsetattr vsim", "millrace has no vector sets", 0},
	} {
		for name := range strings.FieldsSeq(group.names) {
			specs = append(specs, command.Spec{
				Name: name, Arity: -1, Flags: command.NoScript | command.SkipMonitor | command.SkipSlowlog,
				ACL: group.category, Summary: group.reply,
				Handler: refuse(group.reply),
			})
		}
	}
	const noModules = "millrace has no modules"
	module := command.Spec{Name: "module", Arity: -2, Summary: noModules, Subcommands: []command.Spec{{
		Name: "list", Arity: 2, Flags: manages, Summary: "List the modules: there are none.",
		Handler: func(_ *keyspace.Tx, _ [][]byte, w *resp.Writer) error {
			w.Array(0)
			return nil
		},
	}}}
	for _, name := range []string{"load", "loadex", "unload"} {
		module.Subcommands = append(module.Subcommands,
			command.Spec{Name: name, Arity: -2, Flags: manages, Summary: noModules, Handler: refuse(noModules)})
	}
	return append(specs, module)
}

func refuse(why string) command.Handler {
	return func(*keyspace.Tx, [][]byte, *resp.Writer) error { return resp.Error("ERR " + why) }
}
