//go:build linux

package main

import (
	"fmt"
	"strconv"
	"strings"
)

// familyWorkloads times each operation on a collection of a hundred, and on
// one of a million. N is that size, and an operation leaves it as it was.
func familyWorkloads() []workload {
	type op struct{ name, text string }
	var all []workload
	for _, family := range []struct {
		fill, check string
		ops         []op
	}{
		{"SET k{seq} 1", "DBSIZE = N", []op{
			{"incr", "INCR k{rand:N}"},
			{"mget", "MGET k{rand:N} k{rand:97} k{rand:89} k{rand:83}"},
			{"expire", "EXPIRE k{rand:N} 1000"},
			{"del-set", "DEL k{rand:N}; SET k{rand:N} 1"},
			{"scan", "SCAN 0 COUNT 20"},
			{"dump", "DUMP k{rand:N}"},
			{"incrbyfloat", "INCRBYFLOAT k{rand:N} 1.37"},
		}},
		{"RPUSH c {seq}", "LLEN c = N", []op{
			{"lmove", "LMOVE c c LEFT RIGHT"},
			{"lindex", "LINDEX c {int:N}"},
			{"lset", "LSET c {int:N} {seq}"},
			{"lrange", "LRANGE c 40 59"},
		}},
		{"SADD c m{seq}", "SCARD c = N", []op{
			{"srem-sadd", "SREM c m{rand:N}; SADD c m{rand:N}"},
			{"sismember", "SISMEMBER c m{rand:N}"},
			{"srandmember", "SRANDMEMBER c 5"},
		}},
		{"HSET c f{seq} 1", "HLEN c = N", []op{
			{"hincrby", "HINCRBY c f{rand:N} 1"},
			{"hget", "HGET c f{rand:N}"},
			{"hexpire", "HEXPIRE c 1000 FIELDS 1 f{rand:N}"},
		}},
		{"ZADD c {seq} m{seq}", "ZCARD c = N", []op{
			{"zincrby", "ZINCRBY c 7 m{rand:N}"},
			{"zscore", "ZSCORE c m{rand:N}"},
			{"zrank", "ZRANK c m{rand:N}"},
			{"zrange", "ZRANGE c {rand:N} +inf BYSCORE LIMIT 0 10 WITHSCORES"},
			{"zpopmin-zadd", "MULTI; ZPOPMIN c; ZADD c 1{seq} n{seq}; EXEC"},
		}},
		{"XADD c * f {val}", "XLEN c = N", []op{
			{"xadd-maxlen", "XADD c MAXLEN N * f {val}"},
			{"xrevrange", "XREVRANGE c + - COUNT 10"},
		}},
		{"SETBIT c {int:N} 1", "TYPE c = string", []op{
			{"setbit", "SETBIT c {int:N} 1; SETBIT c {int:N} 0"},
			{"bitfield", "BITFIELD c INCRBY u8 {int:N} 1"},
			{"bitcount", "BITCOUNT c"},
			{"bitcount-range", "BITCOUNT c 1 -1"},
			{"bitop", "BITOP AND d c c"},
			{"copy", "COPY c d REPLACE"},
		}},
		{"PFADD c m{seq}", "TYPE c = string", []op{
			{"pfadd-pfcount", "PFADD c n{rand:N}; PFCOUNT c"},
			{"pfmerge", "PFMERGE d c"},
			{"pfcount-union", "PFCOUNT c c"},
		}},
		{"GEOADD c {seq}e-4 0.{int:1000} m{seq}", "ZCARD c = N", []op{
			{"geoadd", "GEOADD c {rand:N}e-4 0.5 m{rand:N}"},
			{"geosearch", "GEOSEARCH c FROMMEMBER m{rand:N} BYRADIUS 2 km ASC COUNT 10"},
		}},
	} {
		for _, op := range family.ops {
			for _, size := range []int{100, million} {
				sized := strings.NewReplacer(":N}", fmt.Sprint(":", size, "}"), " N", " "+strconv.Itoa(size)).Replace
				all = append(all, workload{
					name: fmt.Sprint(op.name, "-", size), fill: []repeated{{size, sized(family.fill)}}, op: sized(op.text), check: sized(family.check),
				})
			}
		}
	}
	for _, whole := range []struct{ name, fill, op string }{
		{"sort", "RPUSH c {int:1000000}", "SORT c LIMIT 0 10"},
		{"sinterstore", "SADD c m{seq}; SADD d m{seq}", "SINTERSTORE e c d"},
		{"zunionstore", "ZADD c {seq} m{seq}", "ZUNIONSTORE e 2 c c"},
		{"zrangestore", "ZADD c {seq} m{seq}", "ZRANGESTORE e c 10 -10"},
		{"sort-store", "RPUSH c {int:1000000}", "SORT c STORE e"},
		{"hgetall", "HSET c f{seq} 1", "HGETALL c"},
	} {
		small := workload{name: whole.name + "-100", fill: []repeated{{100, whole.fill}}, op: whole.op, check: "EXISTS c = 1"}
		all = append(all, small, small.with(whole.name+"-1000000", func(w *workload) {
			w.fill, w.conns, w.depth = []repeated{{million, whole.fill}}, 1, 1
		}))
	}
	return all
}

// luaWorkloads only compute. Each checks the number that its script returns.
func luaWorkloads() []workload {
	var all []workload
	for _, s := range []struct{ name, result, script string }{
		{"loops", "3333299999", `local sum = 0
			for i = 1, 100000 do if i % 3 == 0 then sum = sum + i * 2 else sum = sum - 1 end end
			return sum`},
		{"calls", "6765", `local function fib(n) if n < 2 then return n end return fib(n - 1) + fib(n - 2) end
			return fib(20)`},
		{"tables", "12510382", `local list, index, sum = {}, {}, 0
			for i = 1, 5000 do list[i] = {id = i, rank = i * 7919 % 5003} index['k' .. i] = list[i] end
			table.sort(list, function(a, b) return a.rank < b.rank end)
			for _, item in pairs(index) do sum = sum + item.rank end
			return sum + list[1].id`},
		{"strings", "72785", `local parts = {}
			for i = 1, 5000 do parts[#parts + 1] = string.format('%d:%s', i, ('ab'):rep(i % 5):upper()) .. ',' .. i end
			return #table.concat(parts, ';')`},
		{"patterns", "28496", `local text, n = ('user=ada id=1042 path=/a/b.png '):rep(500), 0
			for key, value in text:gmatch('(%w+)=(%S+)') do n = n + #key + #value end
			return n + select(2, text:gsub('%d+', '<%0>')) + text:find('%.png $')`},
		{"faults", "3000", `local n = 0
			for i = 1, 1000 do
				for _, faulty in ipairs{function() return i.x end, function() return cjson.decode('{') end, string.rep} do
					if not pcall(faulty) then n = n + 1 end
				end
			end
			return n`},
		{"json", "500500", `local job, n = {id = 7, name = 'resize "x"', sizes = {64, 128.5, 256}, options = {retry = true}}, 0
			for i = 1, 1000 do job.id = i n = n + cjson.decode(cjson.encode(job)).id end
			return n`},
	} {
		const run = "EVALSHA {sha} 0"
		all = append(all, workload{name: "lua-" + s.name, script: s.script, op: run, conns: 1, depth: 4, check: run + " = " + s.result})
	}
	return all
}
