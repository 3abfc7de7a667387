-- The script does one action for a batch of requests on the same terms. It is
-- first.lua, record.lua, judge.lua, release.lua and batch.lua, in that order.
--
-- KEYS   each request's keys, one request after another
-- ARGV   the terms below, then a note for each request if any has one
-- reply  the server's time in microseconds, then an answer for each request.
--        There are no answers if that time is outside the day.

local action, now, firstID = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local dayStart, dayEnd, countersJSON = tonumber(ARGV[4]), tonumber(ARGV[5]), ARGV[6]
local firstHeader, firstTail, firstWindow, NOTES = ARGV[7], ARGV[8], tonumber(ARGV[9]), 9

local byte, char, sub, floor, max = string.byte, string.char, string.sub, math.floor, math.max
local SLIDING, DAILY, SERVER_TIME, NOTED_TIME = 160, 161, 0, -1
local reply, noted = { '0' }, now == NOTED_TIME
-- A time from elsewhere may trail that of earlier requests, or the server's, so
-- sends and keys are then kept a while longer.
local grace = 60000

if now == SERVER_TIME then
  local clock = redis.call('TIME')
  local seconds, micros = clock[1], clock[2]
  now, grace, reply[1] = tonumber(seconds) * 1000 + floor(tonumber(micros) / 1000), 0, seconds .. sub('00000' .. micros, -6)
  if now < dayStart or now >= dayEnd then return reply end
end

local function pack48(n)
  return char(floor(n / 1099511627776), floor(n / 4294967296) % 256,
    floor(n / 16777216) % 256, floor(n / 65536) % 256, floor(n / 256) % 256, n % 256)
end

-- Most requests are a number's first. Those need no judging, and a batch of
-- only those need not pay for the rest of the script.
if firstHeader ~= '' then
  local value, left = firstHeader .. pack48(now) .. firstTail, #KEYS
  local ttl = string.format('%.0f', max(1, firstWindow, byte(value) == DAILY and dayEnd - now or 0) + grace)
  local call, keys = redis.call, KEYS
  for i = 1, #keys do
    if call('SET', keys[i], value, 'NX', 'PX', ttl) then
      reply[i + 1], left = '+', left - 1
    else
      reply[i + 1] = false
    end
  end
  if left == 0 then return reply end
end
