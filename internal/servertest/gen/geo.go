package gen

func geoFamily() Family {
	return Family{
		Name: "geo",
		With: []string{"str"},
		Commands: `
		`,
		Rules: Rules{},
	}
}
