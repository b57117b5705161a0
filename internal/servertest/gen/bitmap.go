package gen

func bitmapFamily() Family {
	return Family{
		Name: "bitmap",
		With: []string{"list"},
		Commands: `
		`,
		Rules: Rules{},
	}
}
