package gen

func functionFamily() Family {
	return Family{
		Name: "function",
		With: []string{"str", "list"},
		Commands: `
			library = lib<1..3>
			body = 'return redis.call("INCR", keys[1])'|'return redis.call("RPUSH", keys[1], 1)'|'return '<1..9>
			4* FUNCTION LOAD [REPLACE] '#!lua name='<library>'\nredis.register_function("f'<1..4>'", function(keys) '<body>' end)'
			2* FUNCTION DELETE <library>
			FUNCTION FLUSH [ASYNC|SYNC]
			FUNCTION LIST [WITHCODE] [LIBRARYNAME <library>]
			4* exact: (FCALL|FCALL|FCALL_RO) f<1..4> 1 (<str>|<list>)
			ours: FUNCTION DUMP
			2* ours: FUNCTION RESTORE $dump [FLUSH|APPEND|REPLACE]
		`,
		Rules: Rules{"function list": Unordered},
	}
}
