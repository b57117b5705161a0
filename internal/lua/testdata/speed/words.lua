local words, counts = {'alpha', 'bravo', 'charlie', 'delta', 'echo', 'foxtrot', 'golf'}, {}
for i = 1, 200000 do local w = words[i % 7 + 1] counts[w] = (counts[w] or 0) + 1 end
return counts.golf
