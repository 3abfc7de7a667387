-- From firstAfter on, core/internal/store/usage.go has the same functions in the
-- same order, and explains a log.
--
-- Here a log is read in place, so that a decision costs the same however long it is.
-- Its entries 0 to log.size are in log.bytes from log.position on, as in format 2.

local ENTRY_SIZE = 14
local TOTALS_WRAP = 2 ^ 32

local function cutoff(per)
  return per == MIDNIGHT and dayStart - 1 or now - per
end

local function ending(start, length)
  return length == MIDNIGHT and dayEnd or start + length
end

local function unpack48(bytes, position)
  local a, b, c, d, e, f = byte(bytes, position, position + 5)
  return ((((a * 256 + b) * 256 + c) * 256 + d) * 256 + e) * 256 + f
end

local function timeAt(log, i)
  return unpack48(log.bytes, log.position + i * ENTRY_SIZE)
end

local function totalsAt(log, i)
  local position = log.position + i * ENTRY_SIZE + 6
  local a, b, c, d, e, f, g, h = byte(log.bytes, position, position + 7)
  return ((a * 256 + b) * 256 + c) * 256 + d, ((e * 256 + f) * 256 + g) * 256 + h
end

local function firstAfter(log, time)
  local low, high = 1, log.size + 1
  while low < high do
    local middle = (low + high - (low + high) % 2) / 2
    if timeAt(log, middle) > time then high = middle else low = middle + 1 end
  end
  return low
end

local function between(log, from, to)
  local sendsBefore, earnedBefore = totalsAt(log, from)
  local sends, earned = totalsAt(log, to)
  return (sends - sendsBefore) % TOTALS_WRAP, (earned - earnedBefore) % TOTALS_WRAP
end

local function nthNewest(log, n)
  local low, high = 1, log.size
  while low < high do
    local middle = (low + high - (low + high) % 2) / 2
    if between(log, middle, log.size) < n then high = middle else low = middle + 1 end
  end
  return low
end

local function tally(log, limit, i)
  local sends, earned = between(log, i - 1, log.size)
  return sends, limit.max + floor(earned * limit.earn / EARN_UNIT)
end

local function lastFull(log, limit, start)
  local inWindow, needed = tally(log, limit, start), limit.max
  while needed <= inWindow do
    local i = nthNewest(log, needed)
    local used, allowed = tally(log, limit, i)
    if used >= allowed then return i end
    needed = allowed
  end
end

-- usage returns the fields of a store.Usage: used, max, freesIn and fullIn.
local function usage(log, limit)
  local start = firstAfter(log, cutoff(limit.per))
  local used, allowed = tally(log, limit, start)
  if used == 0 then return 0, allowed, 0, 0 end
  local function expiresIn(i) return ending(timeAt(log, i), limit.per) - now end

  local last = lastFull(log, limit, start)
  if not last or used < allowed and limit.per == MIDNIGHT then
    return used, allowed, expiresIn(nthNewest(log, used)), 0
  end
  local i, fullIn, usedThen, allowedThen = start, 0, used, allowed
  while usedThen < allowedThen do
    fullIn, i = expiresIn(i), i + 1
    usedThen, allowedThen = tally(log, limit, i)
  end
  return used, allowed, expiresIn(last), fullIn
end
