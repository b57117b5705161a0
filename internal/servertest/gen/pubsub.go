package gen

import "github.com/millrace-mq/millrace/internal/servertest"

func pubsubFamily() Family {
	return Family{
		Name: "pubsub",
		Commands: `
			channel = news.<1..3>|news.<1..3>|sport|''|'\x00\r\n'
			pattern = news.*|n?ws.1|'news.[12]'|'[^n_]*'|sport|*s.3
			2* sub: (SUBSCRIBE|SSUBSCRIBE) {<channel>}
			sub: PSUBSCRIBE {<pattern>}
			2* sub: (UNSUBSCRIBE|SUNSUBSCRIBE) [{<channel>}]
			sub: PUNSUBSCRIBE [{<pattern>}]
			sub: PING [<word>]|ECHO <word>|SPUBLISH <channel> <val>
			6* (PUBLISH|SPUBLISH) <channel> <val>
			PUBSUB (CHANNELS|SHARDCHANNELS) [<pattern>]
			PUBSUB (NUMSUB|SHARDNUMSUB) [{<channel>}]|PUBSUB NUMPAT
		`,
		Rules: Rules{
			"pubsub channels":      Unordered,
			"pubsub shardchannels": Unordered,
			"unsubscribe":          leftInAnyOrder,
			"punsubscribe":         leftInAnyOrder,
			"sunsubscribe":         leftInAnyOrder,
		},
	}
}

// leftInAnyOrder hides the names in the replies to leaving everything.
func leftInAnyOrder(args []string, replies *servertest.Reply) {
	if len(args) == 1 {
		Each(At(1, Shape))(args, replies)
	}
}
