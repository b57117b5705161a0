package gen

func sortFamily() Family {
	return Family{
		Name: "sort",
		With: []string{"str", "list", "set", "hash", "zset"},
		Commands: `
		`,
		Rules: Rules{},
	}
}
