-- KEYS: the stock, the set of buyers, the stream of orders. ARGV: the user.
-- Replies 0 (ordered), 1 (sold out) or 2 (already ordered).
if redis.call('SISMEMBER', KEYS[2], ARGV[1]) == 1 then return 2 end
if tonumber(redis.call('GET', KEYS[1])) <= 0 then return 1 end
redis.call('DECR', KEYS[1])
redis.call('SADD', KEYS[2], ARGV[1])
redis.call('XADD', KEYS[3], '*', 'user', ARGV[1])
return 0
