package gen

func dumpFamily() Family {
	return Family{
		Name: "dump",
		With: []string{"str", "list", "set", "hash", "zset", "stream"},
		Commands: `
			4* DUMP <key>
			4* RESTORE <key> (0|<ttlms>) $dump [REPLACE] [IDLETIME <int>] [FREQ <int>]
			2* RESTORE <key> (<atms>|1000000000000) $dump ABSTTL [REPLACE]
			RESTORE <key> 0 <val> [REPLACE]
		`,
		Rules: Rules{
			"dump": Shape,
		},
	}
}
