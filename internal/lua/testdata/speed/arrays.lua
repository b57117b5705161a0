local t, s = {}, 0
for i = 1, 100000 do t[#t + 1] = i end
for _ = 1, 3 do
  for i = 1, #t do s = s + t[i] end
  for _, v in ipairs(t) do s = s + v end
end
for i = 1, 50000 do table.insert(t, i) end
for _ = 1, 50000 do table.remove(t) end
return s
