package gen

func keyFamily() Family {
	return Family{
		Name: "key",
		With: []string{"str", "list", "set", "hash", "zset", "stream"},
		Commands: `
			db   = 0|1|1|2|16
			when = NX|XX|GT|LT|XX GT|XX LT
			8* SET <key> <val>|RPUSH <key> {<val>}
			(DEL|UNLINK) {<key>}
			2* (EXISTS|TOUCH) {<key>}|TYPE <key>
			4* (EXPIRE <key> <ttl>|PEXPIRE <key> <ttlms>|EXPIREAT <key> <at>|PEXPIREAT <key> <atms>) [<when>]
			(EXPIRE|PEXPIRE|EXPIREAT|PEXPIREAT) <key> (0|-1) [<when>]
			2* ours: PEXPIRE <key> <soon> [<when>]
			3* (TTL|PTTL|EXPIRETIME|PEXPIRETIME) <key>
			PERSIST <key>
			KEYS <glob>|DBSIZE|RANDOMKEY
			exact: SCAN 0 COUNT 1000 [MATCH <glob>] [TYPE (string|LIST|stream|junk)]
			3* (RENAME|RENAMENX) <key> <key>
			3* COPY <key> <key> [DB <db>] [REPLACE]
			2* MOVE <key> <db>
			SWAPDB <db> <db>
			(FLUSHDB|FLUSHALL) [SYNC|ASYNC]|DBSIZE|OBJECT (ENCODING|REFCOUNT|FREQ) <key>
		`,
		Rules: Rules{
			"keys":            Unordered,
			"scan":            At(1, Unordered), // with a COUNT that covers every key
			"randomkey":       Shape,
			"object encoding": Shape,
			"ttl":             Near(SkewSeconds),
			"pttl":            Near(SkewMs),
			"expiretime":      Near(SkewSeconds),
		},
	}
}
