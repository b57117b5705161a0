local n = 0 for i = 1, 30000 do n = n + (1 + i / 1e5) ^ 7.5 + math.log(i) + math.exp(i / 1e4) + 2 ^ (i % 9) end return math.floor(n)
