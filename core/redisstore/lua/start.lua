-- The script does one action for several requests. script.go joins its files in this
-- order, and puts Go's constants in the place of the names in capitals.
--
--   start.lua    the arguments and the time
--   first.lua    a number's first send, which needs none of the rest
--   usage.lua    where a limit stands, given a log of sends
--   header.lua   what both stored formats start with
--   format1.lua  the record of a number, which lists its sends one by one
--   format2.lua  the record of a purpose or another scope, if the run has one
--   keys.lua     reading keys
-- and then either
--   compact.lua  keeping a log short
--   judge.lua    whether a key refuses, and locks
--   take.lua     the actions take and peek
-- or
--   release.lua  refund, verify and undo
--
-- The reply is the time, and then an answer for each request. arguments.go builds
-- the arguments, and answer.go reads the answers. An empty argument is nil.

local action = ARGV[1]
local clientTime = tonumber(ARGV[2]) -- nil to use the server's
local expectedDayStart, expectedDayEnd = tonumber(ARGV[3]), tonumber(ARGV[4])
local nextDayEnd = tonumber(ARGV[5]) -- for a run that may arrive after midnight
local deadline = tonumber(ARGV[6])
local firstID = tonumber(ARGV[7])
local routingKeys = tonumber(ARGV[8]) -- how many of KEYS only steer a proxy
local keysPerRequest = tonumber(ARGV[9])
local mainWindow, mainDaily = tonumber(ARGV[10]), ARGV[11] == '1' -- for a take that starts with the main key
local sentFrom, sentUntil = tonumber(ARGV[12]), tonumber(ARGV[13]) -- for any other take: when the main keys counted its sends
local hasFormat2 = ARGV[14] == '1'
local countersJSON = ARGV[15]
local twinValue = ARGV[16] -- of a key's format 1 twin, when that could not be among KEYS
-- After these RUN_ARGUMENTS, each request may have one of its own.

local call, keys, arguments = redis.call, KEYS, ARGV
local byte, char, sub, floor, min, max = string.byte, string.char, string.sub, math.floor, math.min, math.max
local requests = (#keys - routingKeys) / keysPerRequest

local function serverTime()
  local time = call('TIME')
  return tonumber(time[1]) * 1000 + floor(tonumber(time[2]) / 1000)
end

local now = clientTime or serverTime()
-- One instance's clock may trail another's, so sends are then kept a while longer.
local grace = clientTime and 60000 or 0
local reply = { now }

-- Go has guessed the wrong day, or has stopped waiting.
if now < expectedDayStart or now >= deadline then return reply end

local isNextDay = now >= expectedDayEnd
local dayStart = isNextDay and expectedDayEnd or expectedDayStart
local dayEnd = isNextDay and nextDayEnd or expectedDayEnd

-- Numbers are big-endian. miniredis has no struct library.

local function pack32(n)
  local high, middle, low = n % 2 ^ 24, n % 2 ^ 16, n % 256
  return char((n - high) / 2 ^ 24 % 256, (high - middle) / 2 ^ 16, (middle - low) / 256, low)
end

local function pack48(n)
  local top = floor(n / 2 ^ 32)
  return char(floor(top / 256), top % 256) .. pack32(n)
end

-- Redis may turn a number into text such as 1e+8, which it then refuses.
local function text(n)
  return string.format('%.0f', n)
end
