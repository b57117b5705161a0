local parts, n = {}, 0
for i = 1, 10000 do parts[i] = string.format('%s:%d:%.2f', 'job', i, i / 7) .. '|' .. i end
local all = table.concat(parts, ',')
for i = 1, 50000 do n = n + all:byte(i) + #all:sub(i, i + 3):upper() end
return n
