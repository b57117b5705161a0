local s = 0
for i = 1, 50000 do
  local f = function(...) s = s + select('#', ...) + i end
  pcall(f, i, i)
end
return s
