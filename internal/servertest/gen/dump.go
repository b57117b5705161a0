package gen

func dumpFamily() Family {
	return Family{
		Name: "dump",
		With: []string{"str", "list", "set", "hash", "zset", "stream"},
		Commands: `
		`,
		Rules: Rules{
			"dump": Shape,
		},
	}
}
