// Package geo implements the commands that keep places in sorted sets.
package geo

import "github.com/millrace-mq/millrace/internal/command"

// Commands returns the geo family.
func Commands() []command.Spec {
	const (
		read, grow      = command.ReadOnly, command.Write | command.DenyOOM
		reads, replaces = command.RO | command.Reads, command.OW | command.Updates

		radius = " radius M|KM|FT|MI"
		choice = " [ASC|DESC] [COUNT count [ANY]]"
		with   = " [WITHCOORD] [WITHDIST] [WITHHASH]"
		store  = " [STORE key|STOREDIST key]"
		area   = " FROMMEMBER member|FROMLONLAT longitude latitude BYRADIUS radius|BYBOX width height M|KM|FT|MI"
	)
	reader := command.Key(reads)
	storer := func(optionsAt int) []command.Keys {
		return []command.Keys{command.At(1, reads), command.Found(destinations(optionsAt), replaces)}
	}
	specs := []command.Spec{{
		Name: "geoadd", Arity: -5, Flags: grow, Keys: command.Key(command.RW | command.Updates), Handler: geoadd,
		Syntax: "key [NX|XX] [CH] longitude latitude member [longitude latitude member ...]", Summary: "Add places, or move them.",
	}, {
		Name: "geopos", Arity: -2, Flags: read, Keys: reader, Handler: geopos,
		Syntax: "key [member ...]", Summary: "Get the longitudes and latitudes of places.",
	}, {
		Name: "geohash", Arity: -2, Flags: read, Keys: reader, Handler: geohashes,
		Syntax: "key [member ...]", Summary: "Get the geohashes of places.",
	}, {
		Name: "geodist", Arity: -4, Flags: read, Keys: reader, Handler: geodist,
		Syntax: "key member member [M|KM|FT|MI]", Summary: "Get the distance between two places.",
	}, {
		Name: "geosearch", Arity: -7, Flags: read, Keys: reader, Handler: form{}.run,
		Syntax: "key" + area + choice + with, Summary: "Get the places in a circle or a box.",
	}, {
		Name: "geosearchstore", Arity: -8, Flags: grow, Handler: form{stores: true}.run,
		Keys:   []command.Keys{command.At(1, replaces), command.At(2, reads)},
		Syntax: "destination source" + area + choice + " [STOREDIST]", Summary: "Store the places in a circle or a box.",
	}, {
		Name: "georadius", Arity: -6, Flags: grow, Keys: storer(6), Handler: form{origin: atPoint, stores: true}.run,
		Syntax: "key longitude latitude" + radius + choice + with + store, Summary: "Get or store the places near a point.",
	}, {
		Name: "georadius_ro", Arity: -6, Flags: read, Keys: reader, Handler: form{origin: atPoint}.run,
		Syntax: "key longitude latitude" + radius + choice + with, Summary: "Get the places near a point.",
	}, {
		Name: "georadiusbymember", Arity: -5, Flags: grow, Keys: storer(5), Handler: form{origin: atMember, stores: true}.run,
		Syntax: "key member" + radius + choice + with + store, Summary: "Get or store the places near another.",
	}, {
		Name: "georadiusbymember_ro", Arity: -5, Flags: read, Keys: reader, Handler: form{origin: atMember}.run,
		Syntax: "key member" + radius + choice + with, Summary: "Get the places near another.",
	}}
	for i := range specs {
		specs[i].ACL = command.CatGeo
	}
	return specs
}

// destinations finds the keys of STORE and STOREDIST.
func destinations(optionsAt int) func(args [][]byte) []int {
	return func(args [][]byte) (positions []int) {
		for i := optionsAt; i+1 < len(args); i++ {
			if command.Is(args[i], "store") || command.Is(args[i], "storedist") {
				i++
				positions = append(positions, i)
			}
		}
		return positions
	}
}
