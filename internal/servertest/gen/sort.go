package gen

func sortFamily() Family {
	return Family{
		Name: "sort",
		With: []string{"str", "list", "set", "hash", "zset"},
		Commands: `
			id      = <0..12>
			source  = ids:(list|set|zset)|<list>|<set>|<zset>
			get     = GET (#|weight:*|name:*|'row:*->f'|'row:*->'|weight:1|ids:*)
			options = [LIMIT <index> <int>] [{<get>}] [ASC|DESC]

			2* RPUSH ids:list {<id>}
			2* SADD ids:set {<id>}
			2* ZADD ids:zset {<-3..3> <id>}
			2* SET weight:<id> <float>
			2* SET name:<id> (<word>|<id>|''|<text:5..9>)
			2* HSET row:<id> f <float>
			DEL (ids:list|ids:set|ids:zset|weight:<id>)

			// Unless it stores, Redis compares text only as far as a zero byte.
			3* (SORT|SORT_RO) ids:(list|set|zset) <options> ALPHA
			exact: SORT <source> <options> ALPHA STORE <list>
			// A spoiled BY would leave a set unsorted, in an order that may differ.
			2* exact: (SORT|SORT_RO) <source> [BY (weight:*|'row:*->f'|name:*)] <options>
			3* (SORT|SORT_RO) ids:(list|zset) BY (nosort|weight:*) <options>
			2* exact: SORT <source> [BY (weight:*|nosort)] <options> STORE <list>
			// Redis leaves the order of equal names to chance.
			exact: SORT <source> BY name:* GET name:* [DESC] ALPHA
		`,
	}
}
