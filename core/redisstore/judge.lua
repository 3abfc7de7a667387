-- The atomic half of a decision. core/record.go has the same steps for the
-- memory store, and storetest holds both to one model.

local CALENDAR, EXACT_MAX, MERGE_SLICES, KEPT_UNMERGED = -1, 100, 60, 16

local function cutoff(limit)
  return limit.per == CALENDAR and dayStart - 1 or now - limit.per
end

local function ending(start, length)
  return length == CALENDAR and dayEnd or start + length
end

-- fullUntil returns when the limit has room again, or nil if it has room now.
local function fullUntil(record, limit)
  local entries, after, room = record.entries, cutoff(limit), limit.max
  for i = #entries, 1, -1 do
    local entry = entries[i]
    if entry.at <= after then return nil end
    room = room - entry.sends
    if room <= 0 then return ending(entry.at, limit.per) end
  end
end

-- allows judges the number's keys, or the others, and starts the locks that are due.
local function allows(counters, held, own, started)
  local allowed, plainlyFull, due = true, {}, {}
  for i, counter in ipairs(counters) do
    if (counter.scope == '') == own then
      allowed = allowed and held[i].lockedUntil <= now
      for _, limit in ipairs(counter.limits) do
        local freeAt = fullUntil(held[i], limit)
        if freeAt then
          local ends = max(freeAt, ending(now, limit.lockout))
          allowed = false
          if limit.lockout == 0 then
            plainlyFull[counter.scope] = true
          elseif not due[i] or ends > due[i].ends then
            due[i] = { ends = ends, name = limit.name }
          end
        end
      end
    end
  end
  for i, lock in pairs(due) do
    if action == 'take' and held[i].lockedUntil <= now and not plainlyFull[counters[i].scope] then
      held[i].lockedUntil, held[i].lockedBy, started[i] = lock.ends, lock.name, true
      touch(held[i])
    end
  end
  return allowed
end

-- widen never narrows, since an instance with other rules may share the key.
local function widen(record, counter)
  if counter.window > record.window or counter.daily and not record.daily then
    record.window, record.daily = max(record.window, counter.window), record.daily or counter.daily
    if record.entries[1] then touch(record) end
  end
end

-- tolerates reports whether every limit can count sends from first to last as if all were made at last.
local function tolerates(counter, first, last)
  for _, limit in ipairs(counter.limits) do
    local after, per = cutoff(limit), limit.per == CALENDAR and dayEnd - dayStart or limit.per
    if last > after and (limit.max <= EXACT_MAX or first <= after or (last - first) * MERGE_SLICES > per) then
      return false
    end
  end
  return true
end

-- count adds a send, drops those that no longer matter and bounds the rest.
local function count(record, counter, entry)
  local entries, horizon, span = record.entries, now - grace - record.window, max(record.window, grace)
  if record.daily then -- just after midnight, a trailing request needs all of yesterday
    horizon, span = math.min(horizon, now - grace < dayStart and 0 or dayStart - 1), max(span, dayEnd - dayStart)
  end
  while entries[1] and entries[1].at <= horizon do table.remove(entries, 1) end
  local place = #entries + 1
  while place > 1 and entries[place - 1].at > now do place = place - 1 end
  table.insert(entries, place, entry)
  touch(record)
  if #entries <= EXACT_MAX then return end
  for i = 1, #entries - KEPT_UNMERGED - 1 do
    local a, b = entries[i], entries[i + 1]
    local first = a.first < b.first and a.first or b.first
    if (b.at - first) * MERGE_SLICES <= span and tolerates(counter, first, b.at) then
      entries[i + 1] = merged(first, b.at, a.sends + b.sends)
      table.remove(entries, i)
      return
    end
  end
end

-- lifetime is how long the record must live from now, in milliseconds.
local function lifetime(record)
  local expires, newest = record.lockedUntil, record.entries[#record.entries]
  if newest then
    expires = max(expires, newest.at + record.window, record.daily and newest.at >= dayStart and dayEnd or 0)
  end
  return max(1, expires - now)
end

-- judge answers one request: the verdict, the send's ID, then each key that Go needs for the hint.
local function judge(counters, held, id, links)
  local taking, started = action ~= 'peek', {}
  local ownAllow = allows(counters, held, true, started)
  local allowed = ownAllow and allows(counters, held, false, started)
  local answer, entry = char(allowed and 1 or 0) .. pack32(id), taking and allowed and single(now, id, '')
  for i, counter in ipairs(counters) do
    if taking then widen(held[i], counter) end
    if entry then count(held[i], counter, i == 1 and links ~= '' and single(now, id, links) or entry) end
    if counter.scope == '' or not taking or ownAllow and not allowed then
      local bytes = encode(held[i])
      answer = answer .. char(started[i] and 1 or 0) .. pack32(#bytes) .. bytes
    end
  end
  return answer
end
