package gen

import "strconv"

// keyTypes are the families that have keys of their own: <list> is one of
// list1 to list3, or now and then any key, as <key> always is.
func keyTypes() []string {
	return []string{"str", "list", "bitmap", "set", "hash", "zset", "geo", "hll", "stream"}
}

const commonDefinitions = `
	edge    = 9223372036854775807|-9223372036854775808|2147483648|-2147483649|4294967296
	int     = <-5..5>|<-5..5>|<-5..5>|<-1000..1000>|<-1000..1000>|<edge>
	index   = <-6..6>|<-6..6>|<-6..6>|0|-1|<-200..200>|(<-40..40>|<edge>)
	count   = <1..3>|<1..3>|<1..10>|<1..10>|(0|-1|1000)
	float   = <-5..5>|<-5..5>.5|<-99..99>.<0..99>|<-5..5>.25|(1e3|-0|.5|1e-7|1e17|inf|-inf|+inf)
	word    = a|b|c|d|e|f
	val     = <word>|<word>|<word>|<-3..12>|<text:1..12>|(''|'\xff\x00\r\n'|007|<edge>|<text:60..300>)
	member  = <word>|<word>|<word><0..9>|<-3..12>|(<word>|''|'\xff\x00\r\n'|007|<text:60..90>)
	glob    = *|*<1..3>|?|<word>*|'[a-c]*'|'[^a]*'|s*|'\\a'
	ttl     = <10000..99999999>         // seconds, too many to run out in a test
	ttlms   = <ttl><100..999>
	at      = <4000000000..4099999999>  // Unix seconds, far ahead
	atms    = <at><100..999>
	soon    = <1..3000>                 // milliseconds that do run out, for "ours:" lines
	timeout = 0|0|100000                // in seconds or milliseconds
`

// commonVars returns the definitions that every family may use. Besides those
// above, <seq> is a number that rises at each use, and <recent> is one near
// the latest <seq>.
func commonVars() map[string]expr {
	vars := map[string]expr{
		"key": func(d *draft) { d.write(d.anyKey()) },
		"seq": func(d *draft) {
			d.seq++
			d.write(strconv.Itoa(d.seq))
		},
		"recent": func(d *draft) { d.write(strconv.Itoa(max(0, d.seq+1-d.rand.IntN(1+d.rand.IntN(30))))) },
	}
	for _, keyType := range keyTypes() {
		vars[keyType] = func(d *draft) {
			if d.chance(4) {
				d.write(d.anyKey())
			} else {
				d.write(d.key(keyType))
			}
		}
	}
	parseLines(commonDefinitions, vars)
	return vars
}

func (g *Generator) key(keyType string) string { return keyType + strconv.Itoa(1+g.rand.IntN(3)) }
func (g *Generator) anyKey() string            { return g.key(pick(g.rand, g.keyTypes)) }
