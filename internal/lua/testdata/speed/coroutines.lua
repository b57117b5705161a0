local s = 0
for _ = 1, 500 do
  for v in coroutine.wrap(function() for i = 1, 100 do coroutine.yield(i) end end) do s = s + v end
end
return s
