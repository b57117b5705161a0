package gen

func strFamily() Family {
	return Family{
		Name: "str",
		With: []string{"list"},
		Commands: `
			expiry  = EX <ttl>|PX <ttlms>|EXAT <at>|PXAT <atms>|(EXAT|PXAT) 1
			digest  = e6c632b61e964e1f|E6C632B61E964E1F|0000000000000000   // the first two are of "a"
			compare = (IFEQ|IFNE) <word>|(IFDEQ|IFDNE) <digest>
			offset  = <0..8>|<0..8>|<0..300>|-1|536870912
			6* SET <str> <val> [NX|XX|(IFEQ|IFNE) <word>] [GET] [<expiry>|KEEPTTL]
			2* SET <str> (<int>|<float>|<word>)
			exact: SET <str> <val> <compare> [GET]   // Redis replies twice to a bad digest with GET
			SET <str> <val> {NX|XX|GET|KEEPTTL|PERSIST|<expiry>}
			SETNX <str> <val>|GETSET <str> <val>
			SETEX <str> <ttl> <val>|PSETEX <str> <ttlms> <val>
			3* (GET|STRLEN|DIGEST) <str>
			GETDEL <str>
			2* GETEX <str> [<expiry>|PERSIST]
			DELEX <str> [<compare>]
			MGET {<str>}
			(MSET|MSETNX) {<str> <val>}
			MSETEX #{<str> <val>} [NX|XX] [EX <ttl>|PXAT <atms>|KEEPTTL]
			2* APPEND <str> <val>
			2* SETRANGE <str> <offset> (<word>|<text:1..12>|'')
			2* (GETRANGE|SUBSTR) <str> <index> <index>
			2* (INCR|DECR) <str>|(INCRBY|DECRBY) <str> <int>
			2* INCRBYFLOAT <str> <float>
			3* INCREX <str> [BYINT <int>] [SATURATE] [LBOUND <int>] [UBOUND <int>] [<expiry> [ENX]|PERSIST]
			2* INCREX <str> BYFLOAT <float> [SATURATE] [LBOUND <float>] [UBOUND <float>] [<expiry>]
			2* LCS <str> <str> [LEN|IDX] [MINMATCHLEN <-1..3>] [WITHMATCHLEN]
			2* ours: SET <str> <val> PX <soon>|GETEX <str> PX <soon>|INCREX <str> PX <soon>
			ours: MSETEX #{<str> <val>} (PX <soon>|PXAT 1)
		`,
		Rules: Rules{},
	}
}
