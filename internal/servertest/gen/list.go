package gen

func listFamily() Family {
	return Family{
		Name: "list",
		With: []string{"str"},
		Commands: `
		`,
		Rules: Rules{},
	}
}
