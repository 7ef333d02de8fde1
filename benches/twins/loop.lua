-- An integer loop. Where the sum wraps feeds back into it, so it has no closed form.
-- Every value is below 2^53, so LuaJIT's doubles hold it exactly.
local function churn(n)
  local sum = 0
  local i = 0
  while i < n do
    local j = 0
    while j < n do
      sum = sum + i * j
      if sum > 1000000000000 then sum = sum - 1000000000000 + j end
      j = j + 1
    end
    i = i + 1
  end
  return sum
end

print(churn(16000))
