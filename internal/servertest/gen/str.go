package gen

func strFamily() Family {
	return Family{
		Name: "str",
		With: []string{"list"},
		Commands: `
		`,
		Rules: Rules{},
	}
}
