package gen

func scriptFamily() Family {
	return Family{
		Name: "script",
		With: []string{"str", "list", "hash"},
		Commands: `
			write = SET <str> <val>|INCR <str>|RPUSH <list> {<val>}|LPOP <list>|HSET <hash> f <val>|DEL <list>
			read = GET <str>|LRANGE <list> 0 -1|HMGET <hash> f g|TYPE <list>|ZSCORE <zset> m
			protocol = ''|'redis.setresp(3) '
			4* (EVAL|EVAL_RO) <protocol>'return redis.'(call|pcall)'(unpack(ARGV))' 0 (<write>|<read>)
			2* EVAL <protocol>'return {redis.pcall(unpack(ARGV)), redis.pcall(unpack(ARGV))}' 0 (<write>|<read>)
			EVAL 'redis.call(unpack(ARGV)) error("late")' 0 <write>
			ours: EVAL '#!lua flags=atomic\nredis.call(unpack(ARGV)) error("late")' 0 <write>
		`,
	}
}
