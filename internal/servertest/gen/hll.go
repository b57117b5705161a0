package gen

func hllFamily() Family {
	return Family{
		Name: "hll",
		With: []string{"list"},
		Commands: `
			8* PFADD <hll> [{<val>}]
			3* PFADD <hll> {50..400: <1..99999>}
			4* PFCOUNT <hll>
			2* PFCOUNT {<hll>}
			2* PFMERGE <hll> [{<hll>}]
			PFADD <hll> {1500..2500: <1..99999>}
			COPY <hll> <hll> REPLACE
			ours: PEXPIRE <hll> <soon>
			GET <hll>
			DEL <hll>
			exact: SET text <val>; (PFADD|PFCOUNT|PFMERGE) text <hll>
		`,
	}
}
