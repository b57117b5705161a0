package gen

func bitmapFamily() Family {
	return Family{
		Name: "bitmap",
		With: []string{"list"},
		Commands: `
			bit    = <0..40>|<0..40>|<0..700>|(<0..3000>|-1|4294967296)
			unit   = BYTE|BIT
			type   = (i|u)(<1..9>|<1..63>)|i64|(u63|u64)
			place  = <bit>|'#'<0..9>
			amount = <-5..5>|<-300..300>|<-5000000000..5000000000>|9223372036854775807   // Redis saturates a SET of -2^63 upwards
			field  = GET <type> <place>|SET <type> <place> <amount>|INCRBY <type> <place> (<amount>|<edge>)|OVERFLOW (WRAP|SAT|FAIL)
			2* SET <bitmap> (<val>|'\xff\xff\xff\xff\xff\xff\xff\xff\xff'|'\x00\x00') [EX <ttl>]
			DEL <bitmap>
			2* SETRANGE <bitmap> (<150..300>|<4000..9000>) <val>
			COPY <bitmap> <bitmap> REPLACE
			ours: PEXPIRE <bitmap> <soon>
			2* BITCOUNT <bitmap>; SETBIT $1 <bit> (0|1); BITCOUNT $1
			4* SETBIT <bitmap> <bit> (0|1)
			GETBIT <bitmap> <bit>
			3* BITCOUNT <bitmap> [<index> <index> [<unit>]]
			4* BITPOS <bitmap> (0|1) (|<index>|<index> <index>|<index> <index> <unit>)
			3* BITOP (AND|OR|XOR|NOT|DIFF|DIFF1|ANDOR|ONE) <bitmap> {<bitmap>}
			6* BITFIELD <bitmap> {0..5: <field>}
			BITFIELD_RO <bitmap> {GET <type> <place>} [<field>]
		`,
		Rules: Rules{},
	}
}
