package gen

func hashFamily() Family {
	return Family{
		Name: "hash",
		With: []string{"str"},
		Commands: `
			field  = <word>|<word>|<word>|<member>
			fields = FIELDS #{<field>}
			pairs  = FIELDS (1 <field> <val>|2 <field> <val> <field> <val>)
			expiry = EX <ttl>|PX <ttlms>|EXAT <at>|PXAT <atms>|(EX|PX|EXAT|PXAT) 0
			when   = NX|XX|GT|LT

			6* (HSET|HSET|HMSET) <hash> {<field> <val>}
			2* DEL <hash>; HSET $1 {1..20: <field> <val>}
			ours: PEXPIRE <hash> <soon>
			HSET <hash> <field> <text:400..520>
			HSETNX <hash> <field> <val>
			3* HSETEX <hash> [FNX|FXX] [<expiry>|KEEPTTL] <pairs>
			HSETEX <hash> <pairs> [<expiry>|KEEPTTL] [FNX|FXX]
			2* HINCRBY <hash> <field> <int>
			HINCRBYFLOAT <hash> <field> <float>
			3* HDEL <hash> {<field>}
			HGETDEL <hash> <fields>
			2* HGETEX <hash> ([<expiry>|PERSIST] <fields>|<fields> <expiry>)
			2* (HGET|HEXISTS|HSTRLEN) <hash> <field>
			HMGET <hash> {<field>}
			2* (HLEN|HGETALL|HKEYS|HVALS) <hash>
			exact: HSCAN <hash> 0 [MATCH <glob>] COUNT 100000 [NOVALUES]
			HRANDFIELD <hash> [(<count>|<-9..9>) [WITHVALUES]]
			2* (HEXPIRE <hash> <ttl>|HPEXPIRE <hash> <ttlms>) [<when>] <fields>
			2* (HEXPIREAT <hash> <at>|HPEXPIREAT <hash> <atms>) ([<when>] <fields>|<fields> {<when>})
			(HEXPIRE|HPEXPIREAT) <hash> 0 [<when>] <fields>
			HPERSIST <hash> <fields>
			2* (HTTL|HPTTL|HEXPIRETIME|HPEXPIRETIME) <hash> <fields>
			3* ours: HPEXPIRE <hash> <soon> [<when>] <fields>
			2* ours: HSETEX <hash> PX <soon> <pairs>
			ours: HSET <hash> {200..600: <0..900> <val>}
			ours: HPEXPIRE <hash> <soon> FIELDS #{200..600: <0..900>}
		`,
		Rules: Rules{
			"hgetall":     UnorderedPairs,
			"hkeys":       Unordered,
			"hvals":       Unordered,
			"hscan":       At(1, Unordered),
			"hrandfield":  Shape,
			"httl":        Near(SkewSeconds),
			"hexpiretime": Near(SkewSeconds),
			"hpttl":       Near(SkewMs),
		},
	}
}
