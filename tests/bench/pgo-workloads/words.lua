-- SPDX-License-Identifier: GPL-2.0
local words, total = {}, 0
local function fib(n) return n < 2 and n or fib(n - 1) + fib(n - 2) end
for i = 1, 1500 do
  words[i % 500 + 1] = ("%d:%x"):format(i, i * 7919 % 65521)
  total = total + fib(i % 9) + #words[i % 500 + 1]:gsub("%d", "")
  if i % 500 == 0 then table.sort(words) end
  local t = {x = i, y = i / 3}; for j = 1, 8 do t[j] = t.x * j + t.y end; total = total + #t
end
print(total)
