package node

import (
	"slices"

	"github.com/millrace-mq/millrace/internal/admin"
	"github.com/millrace-mq/millrace/internal/cluster"
	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/commands/bitmap"
	"github.com/millrace-mq/millrace/internal/commands/dump"
	"github.com/millrace-mq/millrace/internal/commands/geo"
	"github.com/millrace-mq/millrace/internal/commands/hash"
	"github.com/millrace-mq/millrace/internal/commands/hll"
	"github.com/millrace-mq/millrace/internal/commands/key"
	"github.com/millrace-mq/millrace/internal/commands/list"
	"github.com/millrace-mq/millrace/internal/commands/set"
	"github.com/millrace-mq/millrace/internal/commands/sort"
	"github.com/millrace-mq/millrace/internal/commands/str"
	"github.com/millrace-mq/millrace/internal/commands/stream"
	"github.com/millrace-mq/millrace/internal/commands/zset"
)

func (n *Node) commands(o Options) *command.Table {
	e, scripts := n.engine, n.scripts
	adminOptions := admin.Options{Addr: n.Addr(), Configured: o.Configured, Info: []admin.InfoLines{
		{Section: "Memory", Write: scripts.Info},
		{Section: "Persistence", Write: n.saver.info},
		{Section: "Persistence", Write: n.log.Info},
		{Section: "Replication", Write: n.cluster.Info},
	}}
	if o.Config.Clustered() {
		adminOptions.Holders = n.cluster.Holders
	}
	if n.log != nil {
		adminOptions.Sync = n.log.Sync
	}
	return command.NewTable([]command.Family{
		{Name: "stream", Commands: stream.Commands()},
		{Name: "list", Commands: list.Commands()},
		{Name: "pubsub", Commands: cluster.ReserveChannels(o.Config, e.PubSubCommands())},
		{Name: "transactions", Commands: e.TransactionCommands()},
		{Name: "scripting", Commands: scripts.Commands()},
		{Name: "string", Commands: str.Commands()},
		{Name: "hash", Commands: hash.Commands()},
		{Name: "set", Commands: set.Commands()},
		{Name: "sorted-set", Commands: zset.Commands()},
		{Name: "bitmap", Commands: bitmap.Commands()},
		{Name: "hyperloglog", Commands: hll.Commands()},
		{Name: "geo", Commands: geo.Commands()},
		{Name: "generic", Commands: slices.Concat(key.Commands(), sort.Commands(), dump.Commands())},
		{Name: "connection", Commands: e.ConnectionCommands()},
		{Name: "server", Commands: slices.Concat(admin.Commands(e, adminOptions), n.log.Commands(), n.saver.commands())},
		{Name: "cluster", Commands: n.cluster.Commands()},
		{Name: admin.LeftOutFamily, Commands: admin.LeftOut()},
	}...)
}
