package gen

func zsetFamily() Family {
	return Family{
		Name: "zset",
		With: []string{"str", "set"},
		Commands: `
		`,
		Rules: Rules{},
	}
}
