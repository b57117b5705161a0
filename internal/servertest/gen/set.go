package gen

func setFamily() Family {
	return Family{
		Name: "set",
		With: []string{"str"},
		Commands: `
			8* SADD <set> {<member>}
			2* SADD <set> {1..12: <-9..30>}
			2* DEL <set>; SADD $1 {1..12: <-3..12>}
			SADD <set> {20..40: <word><0..9>}
			4* SREM <set> {<member>}
			3* SMOVE <set> <set> <member>
			DEL <set>
			ours: PEXPIRE <set> <soon>
			SCARD <set>
			SISMEMBER <set> <member>
			SMISMEMBER <set> {<member>}
			SMEMBERS <set>
			exact: SSCAN <set> 0 [MATCH <glob>] COUNT 100000
			SRANDMEMBER <set> [<count>|<-9..9>]
			exact: SPOP <set> [<count>]; DEL $1
			3* ours: SPOP <set> [<count>]
			ours: SADD <set> {300..700: <0..2000>}
			ours: SREM <set> {300..700: <0..2000>}
			3* (SINTER|SUNION|SDIFF) {<set>}
			3* (SINTERSTORE|SUNIONSTORE|SDIFFSTORE) <set> {<set>}
			SINTERCARD #{<set>} [LIMIT <count>]
		`,
		Rules: Rules{
			"smembers":    Unordered,
			"sinter":      Unordered,
			"sunion":      Unordered,
			"sdiff":       Unordered,
			"sscan":       At(1, Unordered),
			"spop":        Shape,
			"srandmember": Shape,
		},
	}
}
