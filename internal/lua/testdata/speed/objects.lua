local Point = {}
Point.__index = Point
function Point.new(x, y) return setmetatable({x = x, y = y}, Point) end
function Point:add(o) return Point.new(self.x + o.x, self.y + o.y) end
function Point:norm() return math.abs(self.x) + math.floor(self.y) end
local p, d, s = Point.new(0, 0), Point.new(1, 2), 0
for _ = 1, 50000 do p = p:add(d) s = s + p:norm() end
return s
