package gen

import "github.com/millrace-mq/millrace/internal/servertest"

func streamFamily() Family {
	return Family{
		Name: "stream",
		With: []string{"str"},
		Commands: `
			group    = g|g|g|h
			consumer = ann|bob|cy
			id       = <recent>|<recent>|<recent>-<0..1>
			bound    = <id>|'('<id>|-|+
			fields   = f <val>|f <val>|{<word> <val>}
			cut      = MAXLEN [=|~] <0..40>|MINID [=|~] <id>|MAXLEN ~ <0..150> LIMIT <0..200>
			idle     = 0|0|9000000
			reader   = GROUP <group> <consumer> [COUNT <count>]
			16* XADD <stream> <seq>[-<0..1>|'-*'] <fields>
			XADD <stream> [NOMKSTREAM] <id> <fields>
			2* XADD <stream> [KEEPREF|ACKED] <cut> <seq> <fields>
			2* XTRIM <stream> <cut> [KEEPREF|ACKED]
			XLEN <stream>
			3* (XRANGE|XREVRANGE) <stream> <bound> <bound> [COUNT <count>]
			2* XREAD [COUNT <count>] [BLOCK <timeout>] STREAMS (<stream> (<id>|'$'|+)|<stream> <stream> <id> (<id>|'$'))
			3* XGROUP CREATE <stream> <group> (0|'$'|<id>) [MKSTREAM]
			XGROUP (DESTROY <stream> <group>|(CREATECONSUMER|DELCONSUMER) <stream> <group> <consumer>)
			8* XREADGROUP <reader> [NOACK] STREAMS (<stream> '>'|<stream> <stream> '>' ('>'|0))
			XREADGROUP <reader> BLOCK <timeout> STREAMS <stream> '>'
			2* XREADGROUP <reader> STREAMS <stream> (0|<id>)
			2* XREADGROUP <reader> CLAIM 9000000 [NOACK] STREAMS <stream> '>'
			4* XACK <stream> <group> {1..6: <id>}
			3* XNACK <stream> <group> (SILENT|FAIL|FATAL) IDS #{1..6: <id>} [RETRYCOUNT <count>] [FORCE]
			2* XACKDEL <stream> <group> [KEEPREF|DELREF|ACKED] IDS #{1..6: <id>}
			2* XDEL <stream> {<id>}|XDELEX <stream> [KEEPREF|DELREF|ACKED] IDS #{<id>}
			3* XPENDING <stream> <group> [[IDLE <idle>] <bound> <bound> <count> [<consumer>]]
			3* XCLAIM <stream> <group> <consumer> <idle> {1..6: <id>} [IDLE 100000] [RETRYCOUNT <count>] [FORCE] [JUSTID]
			XCLAIM <stream> <group> <consumer> 0 <id> LASTID <id>
			2* XAUTOCLAIM <stream> <group> <consumer> <idle> <bound> [COUNT <count>] [JUSTID]
			3* XINFO (STREAM <stream> [FULL [COUNT <count>]]|GROUPS <stream>|CONSUMERS <stream> <group>)
			XSETID <stream> <id> [MAXDELETEDID <id>]
			XCFGSET <stream> [IDMP-DURATION <1..200>] [IDMP-MAXSIZE <count>]
			DEL <stream>|RENAME <stream> <stream>|COPY <stream> <stream> REPLACE

			// Redis leaves IDs pending after a DELREF trim, lets lag go negative, and
			// is slower to wake a reader after SETID.
			ours: XTRIM <stream> <cut> DELREF
			ours: XSETID <stream> <seq> ENTRIESADDED <0..50>
			ours: XGROUP SETID <stream> <group> (0|'$'|<id>) [ENTRIESREAD <0..50>]
			2* ours: XREADGROUP <reader> CLAIM <soon> STREAMS <stream> '>'
			ours: XADD stream3 (IDMP <word> <word>|IDMPAUTO <word>) '*' <fields>
			ours: XIDMPRECORD <stream> <word> <word> <id>
			ours: XSCHEDULE stream3 (DELAY <soon>|AT <atms>) (<word>|'*') <fields>
			ours: XUNSCHEDULE stream3 {<word>}|XSCHEDULED stream3 [COUNT <count>]
			ours: XGROUP CONFIG <stream> <group> REDELIVER <soon> [BACKOFF <soon>] [MAXDELIVERIES <1..3> DEADLETTER stream3]
			ours: XGROUP REDRIVE <stream> <group> [COUNT <count>]
			ours: XCFGSET <stream> (RETAIN (ALL|UNACKED)|MAXAGE (0|<soon>)|MAXBYTES (0|<1..300>)|MAXBACKLOG (0|<1..30>))
			ours: XCFGSET stream3 CAPTURE <glob>|PUBLISH <word> <val>
		`,
		Rules: Rules{
			"xinfo stream": All(
				Fields(Shape, "radix-tree-keys", "radix-tree-nodes", "seen-time"),
				Fields(Near(SkewMs), "active-time"),
				Fields(Each(deliveryTime), "pending"),
			),
			"xinfo consumers": Fields(Near(SkewMs), "idle", "inactive"),
			"xreadgroup":      Given("claim", claimIdle),
			"xpending":        Each(At(2, Near(SkewMs))),
		},
	}
}

// deliveryTime covers a group's pending entries and a consumer's, which both
// end with the time and the count of deliveries.
func deliveryTime(args []string, r *servertest.Reply) {
	At(max(0, len(r.Elems)-2), Near(SkewMs))(args, r)
}

// claimIdle covers the idle time that CLAIM adds to each entry.
func claimIdle(args []string, r *servertest.Reply) {
	if len(r.Elems) == 4 && r.Elems[2].Kind == servertest.Integer {
		At(2, Near(SkewMs))(args, r)
	} else {
		Each(claimIdle)(args, r)
	}
}
