package gen

func scriptFamily() Family {
	return Family{
		Name: "script",
		With: []string{"str", "list", "set", "hash", "zset", "stream"},
		Commands: `
		`,
		Rules: Rules{},
	}
}
