-- From start on, core/internal/store/record.go has the same functions in the same order.
--
-- A record is a log with these fields besides:
--
--   header       its format, window, daily, lockedUntil and lockedBy. Records share
--                headers, so a header is replaced and never changed
--   changedFrom  the first entry that must be written; 0 writes the header too
--   counter      the counter of the sends that this run has allowed
--   added        how many of those are not in the log yet
--   room         see judge.lua
--   sends        in format 1, the stored bytes of each entry that is a single send

-- On a cluster the main key's server has its own clock. A send must be found again by
-- that server's time, so here it counts no earlier, in a log that starts before it.
local countAt, logStart = max(now, sentUntil or now), min(now, sentFrom or now) - 1
local countAtBytes, NO_TOTALS = pack48(countAt), '\0\0\0\0\0\0\0\0'
local EMPTY_LOG = pack48(logStart) .. NO_TOTALS

local function newHeader(format, window, daily, lockedUntil, lockedBy)
  return { format = format, window = window, daily = daily, lockedUntil = lockedUntil, lockedBy = lockedBy }
end

local function newRecord(header, bytes, position)
  local size = (#bytes + 1 - position) / ENTRY_SIZE - 1
  return { header = header, bytes = bytes, position = position, size = size, changedFrom = false, counter = false, added = 0, room = false }
end

local function entryBytes(log, from, to)
  return sub(log.bytes, log.position + from * ENTRY_SIZE, log.position + (to + 1) * ENTRY_SIZE - 1)
end

-- replaceFrom puts entries in the place of entry i and all after it.
local function replaceFrom(record, i, entries)
  local kept = i > record.size and record.bytes or sub(record.bytes, 1, record.position + i * ENTRY_SIZE - 1)
  record.bytes, record.size = kept .. entries, i + #entries / ENTRY_SIZE - 1
  record.changedFrom = min(record.changedFrom or i, i)
end

local function setLock(record, lockedUntil, lockedBy)
  local header = record.header
  record.header, record.changedFrom = newHeader(header.format, header.window, header.daily, lockedUntil, lockedBy), 0
end

local function start(header)
  local record = newRecord(header, EMPTY_LOG, 1)
  if header.format == 1 then record.sends = {} end
  return record
end

local function empty(record)
  local sends, earned = between(record, 0, record.size)
  return sends + earned == 0 and record.header.lockedUntil <= now
end

local function expiry(header, newest)
  return max(header.lockedUntil, newest + header.window, header.daily and newest >= dayStart and dayEnd or now)
end

local function widen(record, counter)
  local header = record.header
  if counter.window > header.window or counter.daily and not header.daily then
    local window, daily = max(header.window, counter.window), header.daily or counter.daily
    record.header, record.changedFrom = newHeader(header.format, window, daily, header.lockedUntil, header.lockedBy), 0
  end
end

local function mergeable(record, counter, before, i, nextAt, added)
  local sends, earned = between(record, before, i)
  if sends + earned == 0 then return true end
  if sends > 0 and counter.exact > added + between(record, i, record.size) then return false end
  local held, heldEarned = between(record, 0, record.size)
  local from = timeAt(record, before)
  if held + heldEarned + added <= EXACT_MAX or from < dayStart and nextAt >= dayStart then return false end

  for _, window in ipairs(counter.windows) do
    if nextAt > cutoff(window) then
      return from >= cutoff(window) and (nextAt - from) * MERGE_SLICES <= window
    end
  end
  return (nextAt - from) * MERGE_SLICES <= max(record.header.window, record.header.daily and dayEnd - dayStart or 0)
end

local function horizon(header)
  if not header.daily then return cutoff(header.window) - grace end
  -- Just after midnight, an instance whose clock trails needs all of yesterday.
  return now - grace < dayStart and -math.huge or min(cutoff(header.window) - grace, cutoff(MIDNIGHT))
end

local function compact(record, counter)
  local expired = firstAfter(record, horizon(record.header)) - 1
  record.position, record.size = record.position + expired * ENTRY_SIZE, record.size - expired

  local kept, sends, before = { entryBytes(record, 0, 0) }, record.sends and {}, 0
  for i = 1, record.size do
    if i == record.size or not mergeable(record, counter, before, i, timeAt(record, i + 1), 0) then
      if sends then sends[#kept] = record.sends[expired + i] end
      kept[#kept + 1], before = entryBytes(record, i, i), i
    end
  end
  record.bytes, record.position, record.size, record.sends = table.concat(kept), 1, #kept - 1, sends
  record.changedFrom, record.compactAt = 0, floor(#kept * 3 / 2)
end

-- count puts the added sends in the log. In format 1 each has an entry of its own, for its ID.
local function count(record)
  local last, added = record.size, record.added
  if added == 0 then return end
  if sentFrom and timeAt(record, 0) > logStart then
    replaceFrom(record, 0, pack48(logStart) .. sub(entryBytes(record, 0, last), 7))
  end
  local lastAt, sends, earned = timeAt(record, last), totalsAt(record, last)
  local joinsLast = last > 0 and not record.sends
    and (lastAt >= countAt or mergeable(record, record.counter, last - 1, last, countAt, added))
  local time = lastAt > countAt and pack48(lastAt) or countAtBytes
  replaceFrom(record, joinsLast and last or last + 1, time .. pack32(sends + added) .. pack32(earned))
  record.added = 0
end

local function uncountEntry(record, index, earns)
  local changed = {}
  for i = index, record.size do
    local sends, earned = totalsAt(record, i)
    changed[#changed + 1] = sub(entryBytes(record, i, i), 1, 6) .. pack32(sends - 1) .. pack32(earned + earns)
  end
  replaceFrom(record, index, table.concat(changed))
  if record.sends then record.sends[index] = nil end
end

-- uncount reports whether it found a send to take out.
local function uncount(record, at, earns)
  local since = between(record, firstAfter(record, at - 1) - 1, record.size)
  if at <= timeAt(record, 0) or since == 0 then return false end
  uncountEntry(record, nthNewest(record, since), earns)
  return true
end
