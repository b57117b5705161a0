local job, n = {id = 12345, name = 'resize', tags = {'a', 'b', 'c'}, opts = {attempts = 3, delay = 1.5}, body = ('x'):rep(60)}, 0
for _ = 1, 3000 do n = n + cmsgpack.unpack(cmsgpack.pack(job)).id end
return n
