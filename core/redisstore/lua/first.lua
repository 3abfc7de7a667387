-- Most requests are a number's first. The main key needs no judging then: all that
-- it takes is a SET that fails if the key exists.

local firstValue, firstLifetime
if mainWindow then
  local noLock, links = '\0\0\0\0\0\0\0', #(arguments[RUN_ARGUMENTS + 1] or '') / LINK_SIZE
  firstValue = char(mainDaily and DAILY_1 or SLIDING_1) .. pack48(mainWindow) .. noLock .. pack48(now) .. char(links) .. pack32(firstID)
  firstLifetime = text(max(mainWindow, mainDaily and dayEnd - now or 1) + grace)
end

local function countFirstSend(key, links)
  return call('SET', key, links and firstValue .. links or firstValue, 'NX', 'PX', firstLifetime)
end

-- With no other key, a run of first sends need not pay for the rest of the script.
-- That saves three quarters of Redis's time.
if mainWindow and keysPerRequest == 1 then
  local left = 0
  for request = 1, requests do
    local counted = countFirstSend(keys[routingKeys + request], arguments[RUN_ARGUMENTS + request])
    reply[1 + request] = counted and FIRST_SEND
    if not counted then left = left + 1 end
  end
  if left == 0 then return reply end
end
