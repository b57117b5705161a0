local n = 0 for i = 1, 10000 do if not pcall(function() error('no') end) then n = n + 1 end end return n
