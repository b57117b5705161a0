local keys, counts, s = {}, {}, 0
for i = 1, 5000 do keys[i] = 'key:' .. i end
for _ = 1, 20 do
  for i = 1, #keys do local k = keys[i] counts[k] = (counts[k] or 0) + 1 end
  for _, v in pairs(counts) do s = s + v end
end
return s
