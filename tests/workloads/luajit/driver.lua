-- Takes orders on standard input, and says "done" after each:
--   compile NAME COUNT   makes COUNT functions in the chunks NAME1.lua, NAME2.lua..., and warms them
--   run NAME ROUNDS      runs them, with ROUNDS iterations in all
--   drop NAME            lets them be collected
--   flush                jit.flush()
--   list                 prints the start, size and name of each trace, as jit.util gives them
local util = require("jit.util")
local groups, places, orders = {}, {}, {}
local SOURCE = [[
return function(rounds)
  local sum = 0
  for i = 1, rounds do
    if i % 8 == 0 then sum = sum + i else sum = (sum * 31 + i) % 65521 end
  end
  return sum
end]]

-- A trace is named for where it starts, and only an event tells that.
if os.getenv("LUA_ORACLE") then
  jit.attach(function(what, number, func, pc)
    if what == "start" then
      local info = util.funcinfo(func, pc)
      places[number] = info.source:sub(2) .. ":" .. info.currentline
    end
  end, "trace")
end

function orders.compile(name, count)
  groups[name] = {}
  for i = 1, count do
    groups[name][i] = assert(loadstring(SOURCE, "@" .. name .. i .. ".lua"))()
    groups[name][i](1000)
  end
end

function orders.run(name, rounds)
  for _, hot in ipairs(groups[name]) do hot(rounds / #groups[name]) end
end

function orders.drop(name)
  groups[name] = nil
  collectgarbage()
  collectgarbage()
end

function orders.flush() jit.flush() end

function orders.list()
  for number, place in pairs(places) do
    local code, start = util.tracemc(number)
    if code then print(string.format("%.0f %d TRACE_%d::%s", start, #code, number, place)) end
  end
end

jit.off(true, true)
jit.opt.start("maxtrace=8000", "maxmcode=16384")
io.stdout:setvbuf("line")
for line in io.lines() do
  local order, name, count = line:match("(%a+) *(%S*) *(%d*)")
  if order == "return" then break end
  orders[order](name, tonumber(count))
  print("done")
end
