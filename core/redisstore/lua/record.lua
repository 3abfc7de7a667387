-- core/internal/store/record.go has the same functions, in the same order.
--
-- A record also notes what must be written: changedFrom is its first changed
-- entry, and rewrite says that more than its entries have changed.

local function start(format)
  return {
    format = format, log = { size = 0, [0] = { at = now - 1, sends = 0, earned = 0 } },
    window = 0, daily = false, lockedUntil = 0, lockedBy = '', compactAt = 0,
  }
end

local function empty(record)
  local first, last = record.log[0], newest(record.log)
  return last.sends == first.sends and last.earned == first.earned and record.lockedUntil <= now
end

local function expiry(record)
  local latest = newest(record.log).at
  return max(record.lockedUntil, latest + record.window, record.daily and latest >= dayStart and dayEnd or now)
end

local function widen(record, counter)
  if counter.window > record.window or counter.daily and not record.daily then
    record.window, record.daily = max(record.window, counter.window), record.daily or counter.daily
    record.rewrite = record.rewrite or not empty(record)
  end
end

local function mergeable(record, counter, before, merged, nextAt, total)
  if merged.sends == before.sends and merged.earned == before.earned then return true end
  local first = record.log[0]
  local small = total - first.sends + newest(record.log).earned - first.earned <= EXACT_MAX
  local exact = merged.sends > before.sends and total - merged.sends < counter.exact
  local acrossMidnight = before.at < dayStart and nextAt >= dayStart
  if small or exact or acrossMidnight then return false end

  for _, window in ipairs(counter.windows) do
    if nextAt > cutoff(window) then
      return before.at >= cutoff(window) and (nextAt - before.at) * MERGE_SLICES <= window
    end
  end
  return (nextAt - before.at) * MERGE_SLICES <= max(record.window, record.daily and dayEnd - dayStart or 0)
end

local function compact(record, counter)
  local log, horizon = record.log, cutoff(record.window) - grace
  if record.daily then -- just after midnight, an instance that trails needs all of yesterday
    horizon = now - grace < dayStart and -math.huge or min(horizon, cutoff(MIDNIGHT))
  end
  local oldest, total = firstAfter(log, horizon), newest(log).sends
  local kept = { size = 0, bytes = log.bytes, [0] = entry(log, oldest - 1) }
  log[0] = kept[0]
  for i = oldest, log.size do
    if i == log.size or not mergeable(record, counter, kept[kept.size], entry(log, i), entry(log, i + 1).at, total) then
      kept.size = kept.size + 1
      kept[kept.size] = entry(log, i)
    end
  end
  record.log, record.compactAt, record.rewrite = kept, floor((kept.size + 1) * 3 / 2), true
end

-- count returns the entry that holds the send. In format 1 each send starts with
-- an entry of its own, for its ID. A record is compacted when it is written.
local function count(record, counter, at)
  local log = record.log
  local last = newest(log)
  local added = { at = max(at, now, last.at), sends = last.sends + 1, earned = last.earned }
  if at <= log[0].at then
    log[0].at, log[0].position, record.rewrite = at - 1, nil, true
  end
  local joinsLast = record.format == 2 and log.size > 0
    and (added.at == last.at or mergeable(record, counter, entry(log, log.size - 1), last, added.at, added.sends))
  if not joinsLast then log.size = log.size + 1 end
  log[log.size] = added
  record.changedFrom, record.counter = min(record.changedFrom or log.size, log.size), counter
  return added
end

local function uncountEntry(record, index, earned)
  for i = index, record.log.size do
    local changed = entry(record.log, i)
    changed.sends, changed.earned, changed.position = changed.sends - 1, changed.earned + earned, nil
  end
  record.log[index].id = nil
  record.changedFrom = min(record.changedFrom or index, index)
end

-- uncount reports whether it found a send to take out.
local function uncount(record, at, earned)
  local log = record.log
  if at <= log[0].at then return false end
  local index = firstBeyond(log, entry(log, firstAfter(log, at - 1) - 1).sends)
  if index > log.size then return false end
  uncountEntry(record, index, earned)
  return true
end
