package gen

func setFamily() Family {
	return Family{
		Name: "set",
		With: []string{"str"},
		Commands: `
		`,
		Rules: Rules{
			"smembers":    Unordered,
			"srandmember": Shape,
			"spop":        Shape,
		},
	}
}
