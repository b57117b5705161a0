package gen

func hashFamily() Family {
	return Family{
		Name: "hash",
		With: []string{"str"},
		Commands: `
		`,
		Rules: Rules{
			"hgetall": UnorderedPairs,
		},
	}
}
