-- SPDX-License-Identifier: GPL-2.0
-- An interpreter: one indirect branch every few instructions.
local rounds, words, total = tonumber(arg[1]), {}, 0
local function fib(n) return n < 2 and n or fib(n - 1) + fib(n - 2) end
for i = 1, rounds do
  words[i % 500 + 1] = ("%d:%x"):format(i, i * 7919 % 65521)
  total = total + fib(i % 9) + #words[i % 500 + 1]:gsub("%d", "")
  if i % 500 == 0 then table.sort(words) end
end
print(total)
