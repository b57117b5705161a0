package gen

import (
	"strconv"
	"strings"

	"github.com/millrace-mq/millrace/internal/servertest"
)

func zsetFamily() Family {
	return Family{
		Name: "zset",
		With: []string{"str", "set"},
		Commands: `
			score  = <-3..6>|<-3..6>|<float>
			bound  = ['('](<score>|<-99..99>)|['('](<score>|<-99..99>)|-inf|+inf
			lex    = ('['|'(')<member>|('['|'(')<word>|-|+
			limit  = LIMIT <count> <count>|LIMIT 0 <int>|LIMIT <int> <count>
			window = LIMIT <0..9> <count>   // Valkey 9.1 stores members for a negative offset, and Redis none
			end    = MIN|MAX
			input  = <zset>|<zset>|<zset>|<set>
			weight = <-2..3>|<-2..3>|<float>
			inputs = #{<input>}|2 <input> <input> WEIGHTS <weight> <weight>|1 <input> WEIGHTS <weight>
			how    = AGGREGATE (SUM|MIN|MAX|COUNT)

			12* ZADD <zset> {<score> <member>}
			5* ZADD <zset> [NX|XX] [GT|LT] [CH] {<score> <member>}
			3* ZADD <zset> [NX|XX] [GT|LT] INCR <score> <member>
			ZADD <zset> {20..200: <-99..99> m<1..400>}
			3* ZINCRBY <zset> <score> <member>
			3* ZREM <zset> {<member>|m<1..400>}
			ours: PEXPIRE <input> <soon>
			ZCARD <zset>
			ZSCORE <zset> <member>
			ZMSCORE <zset> {<member>}
			2* (ZRANK|ZREVRANK) <zset> (<member>|m<1..400>) [WITHSCORE]
			ZCOUNT <zset> <bound> <bound>
			2* (ZRANGE|ZREVRANGE) <zset> <index> <index> [WITHSCORES]
			ZRANGE <zset> <index> <index> [REV] [<limit>] [WITHSCORES]
			2* ZRANGE <zset> <bound> <bound> BYSCORE [REV] [<limit>] [WITHSCORES]
			3* (ZRANGEBYSCORE|ZREVRANGEBYSCORE) <zset> <bound> <bound> [WITHSCORES] [<limit>]
			ZRANGESTORE <zset> <zset> <index> <index> [REV]
			ZRANGESTORE <zset> <zset> <bound> <bound> BYSCORE [REV] [<window>]
			ZREMRANGEBYRANK <zset> <index> <index>
			ZREMRANGEBYSCORE <zset> <bound> <bound>

			// Ranges of members have a meaning only where all scores are equal.
			3* exact: ZADD lex {0 <member>}
			exact: ZADD lex {20..60: 0 <word><1..99>}
			ZLEXCOUNT lex <lex> <lex>
			2* (ZRANGEBYLEX|ZREVRANGEBYLEX) lex <lex> <lex> [<limit>]
			ZRANGE lex <lex> <lex> BYLEX [REV] [<limit>]
			ZRANGESTORE <zset> lex <lex> <lex> BYLEX [REV] [<window>]
			ZREMRANGEBYLEX lex <lex> <lex>

			3* (ZPOPMIN|ZPOPMAX) <zset> [<count>]
			2* ZMPOP #{<zset>} <end> [COUNT <count>]
			2* (BZPOPMIN|BZPOPMAX) {<zset>} <timeout>
			2* BZMPOP <timeout> #{<zset>} <end> [COUNT <count>]
			ZRANDMEMBER <zset> [<-20..20> [WITHSCORES]]
			exact: ZSCAN <zset> 0 [MATCH <glob>] COUNT 100000

			3* (ZUNION|ZINTER) <inputs> [<how>] [WITHSCORES]
			2* (ZUNIONSTORE|ZINTERSTORE) <zset> <inputs> [<how>]
			ZDIFF #{<input>} [WITHSCORES]
			ZDIFFSTORE <zset> #{<input>}
			ZINTERCARD #{<input>} [LIMIT <count>]
		`,
		Rules: zsetRules(),
	}
}

func zsetRules() Rules {
	rules := Rules{"zrandmember": Shape, "zscan": At(1, All(scannedScores, UnorderedPairs))}
	for name := range strings.FieldsSeq(`zadd zincrby zscore zmscore zrank zrevrank zrange zrevrange zrangebyscore
		zrevrangebyscore zpopmin zpopmax zmpop bzpopmin bzpopmax bzmpop zunion zinter zdiff`) {
		rules[name] = sameNumbers
	}
	return rules
}

// sameNumbers respells the numbers that Redis does not always spell one way:
// it keeps the sign of a zero in some encodings only, and now and then prints
// a digit more than it needs.
func sameNumbers(args []string, r *servertest.Reply) {
	if r.Text == "-0" || len(r.Text) > 15 && strings.Contains(r.Text, ".") {
		respell(r)
	}
	Each(sameNumbers)(args, r)
}

// scannedScores respells every score: Redis gives a large set's 17 digits.
func scannedScores(_ []string, r *servertest.Reply) {
	for i := 1; i < len(r.Elems); i += 2 {
		respell(&r.Elems[i])
	}
}

func respell(r *servertest.Reply) {
	switch f, err := strconv.ParseFloat(r.Text, 64); {
	case err != nil:
	case f == 0:
		r.Text = "0"
	default:
		r.Text = strconv.FormatFloat(f, 'g', -1, 64)
	}
}
