package gen

func hllFamily() Family {
	return Family{
		Name: "hll",
		With: []string{"list"},
		Commands: `
		`,
		Rules: Rules{},
	}
}
