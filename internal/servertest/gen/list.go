package gen

func listFamily() Family {
	return Family{
		Name: "list",
		With: []string{"str"},
		Commands: `
			side = LEFT|RIGHT
			8* (LPUSH|RPUSH) <list> {<val>}
			(LPUSH|RPUSH) <list> {20..60: <val>}
			(LPUSHX|RPUSHX) <list> {<val>}
			4* (LPOP|RPOP) <list> [<count>]
			LMPOP #{<list>} <side> [COUNT <count>]
			2* LMOVE <list> <list> <side> <side>|RPOPLPUSH <list> <list>
			2* (BLPOP|BRPOP) {<list>} <timeout>
			BLMPOP <timeout> #{<list>} <side> [COUNT <count>]
			2* BLMOVE <list> <list> <side> <side> <timeout>|BRPOPLPUSH <list> <list> <timeout>
			2* LLEN <list>|LINDEX <list> <index>
			2* LRANGE <list> <index> <index>
			2* LPOS <list> <word> [RANK <int>] [COUNT <count>] [MAXLEN <count>]
			2* LSET <list> (<-6..6>|<-40..40>) <val>   // Redis cuts a larger index to 32 bits
			2* LINSERT <list> (BEFORE|AFTER) <word> <val>
			3* LREM <list> <int> <val>
			2* LTRIM <list> <index> <index>
			DEL <list>|RENAME <list> <list>
		`,
		Rules: Rules{},
	}
}
