package gen

func sortFamily() Family {
	return Family{
		Name: "sort",
		With: []string{"str", "list", "set", "hash", "zset"},
		Commands: `
			id      = <0..12>
			ordered = ids:list|ids:zset|<list>|<zset>
			source  = <ordered>|ids:set|<set>
			get     = GET (#|weight:*|name:*|'row:*->f'|'row:*->'|weight:1|ids:*)
			options = [LIMIT <index> <int>] [{<get>}] [ASC|DESC]

			2* RPUSH ids:list {<id>}
			2* SADD ids:set {<id>}
			2* ZADD ids:zset {<-3..3> <id>}
			2* SET weight:<id> <float>
			2* SET name:<id> <val>
			2* HSET row:<id> f <float>
			DEL (ids:list|ids:set|ids:zset|weight:<id>)

			3* (SORT|SORT_RO) <source> <options> ALPHA
			3* (SORT|SORT_RO) <source> [BY (weight:*|'row:*->f'|name:*)] <options>
			2* (SORT|SORT_RO) <ordered> BY nosort <options>
			2* SORT <source> [BY (weight:*|nosort)] <options> STORE <list>
			// Redis leaves the order of equal names to chance.
			exact: SORT <source> BY name:* GET name:* [DESC] ALPHA
		`,
	}
}
