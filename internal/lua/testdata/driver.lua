-- Runs the source in ARGV[1] and describes what it returns or raises, on one
-- line. Redis and the machine under test both run this.
local function show(v, depth)
  if type(v) == 'string' then
    return '"' .. v:gsub('[%c"\\\128-\255]', function(c) return '\\' .. c:byte() end) .. '"'
  elseif type(v) == 'number' then
    return string.format('%.15g', v)
  elseif type(v) == 'table' and depth < 4 then
    local parts = {}
    for k, item in pairs(v) do
      parts[#parts + 1] = (k == #parts + 1 and '' or show(k, depth + 1) .. '=') .. show(item, depth + 1)
    end
    return '{' .. table.concat(parts, ' ') .. '}'
  elseif type(v) == 'boolean' then
    return tostring(v)
  end
  return type(v)
end

local function outcome(ok, ...)
  local parts = {ok and 'ok' or 'error'}
  for i = 1, select('#', ...) do
    parts[i + 1] = show((select(i, ...)), 0)
  end
  return table.concat(parts, ' ')
end

local chunk, problem = loadstring(ARGV[1], '=t')
if not chunk then
  return 'syntax ' .. show(problem)
end
return outcome(pcall(chunk))
