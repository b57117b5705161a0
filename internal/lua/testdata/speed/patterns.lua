local text, n = ('the quick brown fox id=12345 jumps, user=bob '):rep(500), 0
for _ = 1, 3 do
  for w in text:gmatch('%a+') do n = n + #w end
  for k, v in text:gmatch('(%w+)=(%w+)') do n = n + #k + #v end
  n = n + #text:gsub('%s+', '_')
end
for i = 1, 5000 do n = n + #('  bull:queue:123 '):match('^%s*(.-)%s*$') + ('a:b:c'):find(':', 3) end
return n
