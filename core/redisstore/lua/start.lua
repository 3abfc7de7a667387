-- The script does one action for several requests. script.go joins its files in
-- this order, after the constants that it shares with Go:
--
--   start.lua   the arguments, the time, and the short cut for first sends
--   usage.lua   where a limit stands, given a log of sends
--   record.lua  changes to one key
--   format.lua  the stored bytes
--   keys.lua    reading and writing keys, each once
--   judge.lua   take and peek
--   release.lua refund, verify and undo
--   main.lua    the loop over the requests
--
-- The reply is the time, and then an answer for each request.

local action = ARGV[1]
local clientTime = tonumber(ARGV[2]) -- nil to use the server's
local dayStart, dayEnd = tonumber(ARGV[3]), tonumber(ARGV[4])
local deadline = tonumber(ARGV[5])
local firstID = tonumber(ARGV[6])
local routingKeys = tonumber(ARGV[7]) -- how many of KEYS only steer a proxy
local keysPerRequest = tonumber(ARGV[8])
local firstSendWindow = tonumber(ARGV[9]) -- nil unless the short cut applies
local firstSendDaily = ARGV[10] == '1'
local countersJSON = ARGV[11]
local oldValue = ARGV[12] -- of the format 1 key, when that could not be among KEYS
local RUN_ARGUMENTS = 12 -- after these, each request may have one of its own

local call, char, floor, max = redis.call, string.char, math.floor, math.max
local requests = (#KEYS - routingKeys) / keysPerRequest

local function serverTime()
  local time = call('TIME')
  return tonumber(time[1]) * 1000 + floor(tonumber(time[2]) / 1000)
end

local now = clientTime or serverTime()
-- One instance's clock may trail another's, so sends are then kept a while longer.
local grace = clientTime and 60000 or 0
local reply = { now }

-- Go has guessed the wrong day, or has stopped waiting.
if now < dayStart or now >= deadline then return reply end

local function pack32(n)
  return char(floor(n / 2 ^ 24) % 256, floor(n / 2 ^ 16) % 256, floor(n / 2 ^ 8) % 256, n % 256)
end

local function pack48(n)
  return char(floor(n / 2 ^ 40), floor(n / 2 ^ 32) % 256, floor(n / 2 ^ 24) % 256,
    floor(n / 2 ^ 16) % 256, floor(n / 2 ^ 8) % 256, n % 256)
end

-- Most requests are a number's first. Those need no judging, and a run of only
-- those need not pay for the rest of the script.
if firstSendWindow then
  local noLock, noLinks = '\0\0\0\0\0\0\0', '\0'
  local value = char(firstSendDaily and DAILY_1 or SLIDING_1) .. pack48(firstSendWindow) .. noLock
    .. pack48(now) .. noLinks .. pack32(firstID)
  local ttl = string.format('%.0f', max(firstSendWindow, firstSendDaily and dayEnd - now or 1) + grace)
  local keys, left = KEYS, requests
  for request = 1, requests do
    if call('SET', keys[routingKeys + request], value, 'NX', 'PX', ttl) then
      reply[1 + request], left = 0, left - 1 -- as take answers a first send
    else
      reply[1 + request] = false
    end
  end
  if left == 0 then return reply end
end
