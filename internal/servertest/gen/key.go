package gen

func keyFamily() Family {
	return Family{
		Name: "key",
		With: []string{"str", "list", "set", "hash", "zset", "stream"},
		Commands: `
		`,
		Rules: Rules{
			"keys":       Unordered,
			"scan":       At(1, Unordered), // with a COUNT that covers every key
			"randomkey":  Shape,
			"ttl":        Near(SkewSeconds),
			"pttl":       Near(SkewMs),
			"expiretime": Near(SkewSeconds),
		},
	}
}
