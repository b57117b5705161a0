package gen

func geoFamily() Family {
	return Family{
		Name: "geo",
		With: []string{"str"},
		Commands: `
			near   = <10..14>.<0..99999> <40..43>.<0..99999>
			point  = <near>|<near>|<near>|<-179..179>.<0..9999> <-59..59>.<0..9999>
			place  = <word>|<word>|<word><1..30>
			unit   = km|km|KM|mi|m|ft
			size   = <1..400>|<1..400>|<0..3000>.<0..9>
			shape  = BYRADIUS <size> <unit>|BYBOX <size> <size> <unit>
			from   = FROMMEMBER <place>|FROMLONLAT <point>
			choice = [ASC|DESC] [COUNT <count> [ANY]]
			with   = [WITHCOORD] [WITHDIST] [WITHHASH]

			8* GEOADD <geo> [NX|XX] [CH] {<point> <place>}
			GEOADD <geo> {20..90: <point> <place>}
			GEOADD <geo> <-200..200>.<1..99> <-99..99>.<1..99> <place>
			(GEOPOS|GEOHASH) <geo> {<place>}
			GEODIST <geo> <place> <place> [<unit>]
			4* GEOSEARCH <geo> <from> <shape> <choice> <with>
			2* (GEORADIUS|GEORADIUS_RO) <geo> <point> <size> <unit> <choice> <with>
			2* (GEORADIUSBYMEMBER|GEORADIUSBYMEMBER_RO) <geo> <place> <size> <unit> <choice> <with>
			GEOSEARCHSTORE <geo> <geo> <from> <shape> <choice>
			GEORADIUS <geo> <point> <size> <unit> <choice> STORE <geo>
			GEORADIUSBYMEMBER <geo> <place> <size> <unit> <choice> STORE <geo>

			// The last digits of a distance depend on the C library's sines.
			GEOSEARCHSTORE distances <geo> <from> <shape> <choice> STOREDIST; ZRANGE $1 0 -1; DEL $1
			ours: GEORADIUS <geo> <point> <size> <unit> <choice> STOREDIST distances
		`,
		Rules: Rules{
			"geopos": sameNumbers, "geosearch": sameNumbers, "georadius": sameNumbers, "georadius_ro": sameNumbers,
			"georadiusbymember": sameNumbers, "georadiusbymember_ro": sameNumbers,
		},
	}
}
