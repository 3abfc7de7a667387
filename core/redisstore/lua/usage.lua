-- core/internal/store/usage.go has the same functions, in the same order, and
-- explains a log. Here its entries are log[0] to log[log.size].

local byte, sub, min = string.byte, string.sub, math.min
local ENTRY_SIZE = 14 -- in format 2

local function cutoff(per)
  return per == MIDNIGHT and dayStart - 1 or now - per
end

local function ending(start, length)
  return length == MIDNIGHT and dayEnd or start + length
end

-- entry decodes a format 2 entry when it is first needed, so that the cost of a
-- decision does not follow the log's length. Stored totals wrap around at 2^32.
local function entry(log, i)
  local decoded = log[i]
  if decoded then return decoded end
  local position = log.position + i * ENTRY_SIZE
  local t1, t2, t3, t4, t5, t6, s1, s2, s3, s4, e1, e2, e3, e4 = byte(log.bytes, position, position + ENTRY_SIZE - 1)
  local sends, earned = ((s1 * 256 + s2) * 256 + s3) * 256 + s4, ((e1 * 256 + e2) * 256 + e3) * 256 + e4
  if i > 0 and sends < log[0].sends then sends = sends + 2 ^ 32 end
  if i > 0 and earned < log[0].earned then earned = earned + 2 ^ 32 end
  decoded = { at = ((((t1 * 256 + t2) * 256 + t3) * 256 + t4) * 256 + t5) * 256 + t6, sends = sends, earned = earned, position = position }
  log[i] = decoded
  return decoded
end

local function newest(log)
  return entry(log, log.size)
end

local function search(log, field, value)
  local low, high = 1, log.size + 1
  while low < high do
    local middle = floor((low + high) / 2)
    if entry(log, middle)[field] > value then high = middle else low = middle + 1 end
  end
  return low
end

local function firstAfter(log, time)
  return search(log, 'at', time)
end

local function firstBeyond(log, sends)
  return search(log, 'sends', sends)
end

local function tally(log, limit, i)
  local before, last = entry(log, i - 1), newest(log)
  return last.sends - before.sends, limit.max + floor((last.earned - before.earned) * limit.earn / EARN_UNIT)
end

local function lastFull(log, limit, start)
  local inWindow, needed = tally(log, limit, start), limit.max
  while needed <= inWindow do
    local i = firstBeyond(log, newest(log).sends - needed)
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
  local function expiresIn(i) return ending(entry(log, i).at, limit.per) - now end

  local last = lastFull(log, limit, start)
  if not last or used < allowed and limit.per == MIDNIGHT then
    return used, allowed, expiresIn(firstBeyond(log, entry(log, start - 1).sends)), 0
  end
  local i, fullIn, usedThen, allowedThen = start, 0, used, allowed
  while usedThen < allowedThen do
    fullIn, i = expiresIn(i), i + 1
    usedThen, allowedThen = tally(log, limit, i)
  end
  return used, allowed, expiresIn(last), fullIn
end
