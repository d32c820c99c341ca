-- A benchmark: compiles about 15,000 short-lived traces, or as many as its argument says, and so
-- flips its code area and flushes it as fast as LuaJIT can. Prints the seconds of CPU that it took.
local SOURCE = "local sum = 0 for i = 1, 20000 do sum = (sum * %d + i) %% 65521 end return sum"

for i = 1, tonumber(arg[1]) or 15000 do
  assert(loadstring(SOURCE:format(i), "@churn" .. i))()
end
print(os.clock())
