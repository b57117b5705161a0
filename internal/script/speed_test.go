package script_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace-mq/millrace/internal/servertest"
)

const sale = `
local stock, buyers = 'stock:' .. ARGV[1], 'buyers:' .. ARGV[1]
if tonumber(redis.call('get', stock)) <= 0 then return 1 end
if redis.call('sismember', buyers, ARGV[2]) == 1 then return 2 end
redis.call('incrby', stock, -1)
redis.call('sadd', buyers, ARGV[2])
redis.call('xadd', 'stream.orders', '*', 'user', ARGV[2], 'voucher', ARGV[1])
return 0`

const job = `
local options = cjson.decode('{"priority":3,"attempts":5,"backoff":"exponential"}')
local id = redis.call('incr', 'ids')
local key = string.format('job:%d', id)
redis.call('hset', key, 'data', ARGV[2], 'options', cjson.encode(options))
redis.call('zadd', 'waiting', options.priority * 2 ^ 32 + id, key)
return 0`

// BenchmarkCall is for profiling; bench/ has the comparison with Redis.
func BenchmarkCall(b *testing.B) {
	const depth = 500
	for name, script := range map[string]string{"empty": "return 0", "sale": sale, "job": job} {
		b.Run(name, func(b *testing.B) {
			_, c := start(b, "appendonly", "no")
			c.Must("SET", "stock:7", "1000000000")
			prefix := fmt.Sprintf("*5\r\n$7\r\nEVALSHA\r\n$40\r\n%s\r\n$1\r\n0\r\n$1\r\n7\r\n$9\r\n", c.Must("SCRIPT", "LOAD", script).Text)
			b.ReportAllocs()
			for sent := 0; sent < b.N; sent += depth {
				var wire strings.Builder
				wire.Grow(depth * 2 * len(prefix))
				for i := range depth {
					wire.WriteString(prefix)
					wire.WriteString(strconv.Itoa(1e8 + sent + i))
					wire.WriteString("\r\n")
				}
				c.SendRaw(wire.String())
				for range depth {
					if r := c.Read(); r.Kind != servertest.Integer || r.Text != "0" {
						b.Fatal(r)
					}
				}
			}
		})
	}
}
