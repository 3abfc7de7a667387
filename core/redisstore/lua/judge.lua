-- From report on, core/internal/store/judge.go has the same functions in the same order.

local counters = countersJSON ~= '' and cjson.decode(countersJSON) or {}
local held = {} -- the record of each counter, for the request at hand

local function prepareCounters()
  local offsets = {}
  for _, counter in ipairs(counters) do
    counter.header = newHeader(counter.format, counter.window, counter.daily, 0, '')
    if counter.format == 2 then offsets[#offsets + 1] = counter.offset end
    if counter.twin then offsets[#offsets + 1] = counter.offset + 1 end
  end
  fetch(offsets)
end

-- hold loads counter i's record for the request whose keys start at KEYS[k]. It
-- reports false if that is damaged.
local function hold(i, k)
  local counter = counters[i]
  local record = load(keys[k + counter.offset], counter.header)
  local twin = counter.twin and fetched[keys[k + counter.offset + 1]] or twinValue ~= '' and twinValue
  held[i] = record
  if record and twin and not record.twin then
    record.twin = decode(twin)
    if not record.twin then return false end
    local header, lock = record.header, record.twin.header
    if lock.lockedUntil > header.lockedUntil then
      record.header = newHeader(header.format, header.window, header.daily, lock.lockedUntil, lock.lockedBy)
    end
  end
  return record
end

-- withTwin adds the sends of the format 1 twin, which the last release may still be writing.
local function withTwin(log, twin)
  local entries, i, j = { entryBytes(log, 0, 0) }, 0, 0
  while i < log.size or j < twin.size do
    local twinIsNext = i == log.size or j < twin.size and timeAt(twin, j + 1) < timeAt(log, i + 1)
    if twinIsNext then j = j + 1 else i = i + 1 end
    local sends, earned = totalsAt(log, i)
    local time = twinIsNext and timeAt(twin, j) or timeAt(log, i)
    entries[#entries + 1] = pack48(time) .. pack32(sends + totalsAt(twin, j)) .. pack32(earned)
  end
  return { bytes = table.concat(entries), position = 1, size = #entries - 1, without = log.bytes }
end

-- logOf returns all the sends that a record is judged by.
local function logOf(record)
  count(record)
  if not record.twin then return record end
  if not record.withTwin or record.withTwin.without ~= record.bytes then record.withTwin = withTwin(record, record.twin) end
  return record.withTwin
end

-- roomOf is at least how many more sends a limit allows, and is exact if it is not
-- positive. Mostly the log holds too few sends to need a search.
local function roomOf(log, limit, sendsHeld)
  if sendsHeld < limit.max then return limit.max - sendsHeld end
  local used, allowed = tally(log, limit, firstAfter(log, cutoff(limit.per)))
  return allowed - used
end

-- room is the same for all limits of a key. It is kept, and counted down, so that a
-- budget that all requests share is looked at once per run.
local function room(record, counter)
  if not record.room then
    local log, limits, least = logOf(record), counter.limits, math.huge
    local sendsHeld = log.size > 0 and between(log, 0, log.size) or 0
    for i = 1, #limits do least = min(least, roomOf(log, limits[i], sendsHeld)) end
    record.room = least
  end
  return record.room
end

local function refuses(i)
  return held[i].header.lockedUntil > now or room(held[i], counters[i]) <= 0
end

local function isFull(i, limit)
  local log = logOf(held[i])
  return roomOf(log, limit, (between(log, 0, log.size))) <= 0
end

-- report adds key i to an answer. A format 1 key is small, so Go gets its bytes.
local function report(answer, i, lockStarted)
  local record, counter, n = held[i], counters[i], #answer
  answer[n + 1], answer[n + 2] = counter.index, lockStarted and 1 or 0
  if counter.format == 1 then
    answer[n + 3] = encode1(record)
    return
  end
  answer[n + 3], answer[n + 4] = max(0, record.header.lockedUntil - now), record.header.lockedBy
  for _, limit in ipairs(counter.limits) do
    n = #answer
    answer[n + 1], answer[n + 2], answer[n + 3], answer[n + 4] = usage(logOf(record), limit)
  end
end

-- judge reports whether the keys from the given one on allow a send.
local function judge(from)
  for i = from, #counters do
    if refuses(i) then return false end
  end
  return true
end

local function fullWithoutLockout(scope)
  for i, counter in ipairs(counters) do
    for _, limit in ipairs(counter.limits) do
      if counter.scope == scope and limit.lockout == 0 and isFull(i, limit) then return true end
    end
  end
  return false
end

-- startLock reports whether it locked key i.
local function startLock(i)
  local record, counter, started = held[i], counters[i], false
  if record.header.lockedUntil > now then return false end
  for _, limit in ipairs(counter.limits) do
    if limit.lockout ~= 0 and isFull(i, limit) and not fullWithoutLockout(counter.scope) then
      local _, _, freesIn = usage(logOf(record), limit)
      local ends = max(now + freesIn, ending(now, limit.lockout))
      if ends > record.header.lockedUntil then
        setLock(record, ends, limit.name)
        started = true
      end
    end
  end
  return started
end

-- affectsHint reports whether take must report key i: see store.Result.
local function affectsHint(i)
  local counter = counters[i]
  if counter.scope == '' or refuses(i) then return true end
  local log = counter.earnsFrom and logOf(held[i])
  return log and between(log, 0, log.size) >= counter.earnsFrom
end

-- An answer is a verdict, the time of the send, and what report adds.

local function peek(k)
  for i = 1, #counters do
    if not hold(i, k) then return DAMAGED end
  end
  local answer = { judge(1) and ALLOWED or REFUSED, now }
  for i = 1, #counters do report(answer, i, false) end
  return answer
end

-- refuse starts locks on the number's own keys or, if those allow, on the others.
local function refuse()
  local answer, ownRefused = { REFUSED, now }, false
  for i, counter in ipairs(counters) do -- the number's own come first
    local own, refused = counter.scope == '', refuses(i)
    local lockStarted = refused and (own or not ownRefused) and startLock(i)
    ownRefused = ownRefused or own and refused
    widen(held[i], counter)
    if affectsHint(i) then report(answer, i, lockStarted) end
  end
  return answer
end

-- allow counts the send on the keys from the given one on. It returns nil if there
-- is nothing to report.
local function allow(from, verdict, id, links)
  local answer
  for i = from, #counters do
    local record, counter = held[i], counters[i]
    widen(record, counter)
    record.counter, record.added, record.room = counter, record.added + 1, record.room > 1 and record.room - 1
    if counter.format == 1 then
      count(record)
      record.sends[record.size] = encodeSend(sub(record.bytes, -ENTRY_SIZE, 5 - ENTRY_SIZE), id, i == 1 and links or '')
    end
    if not counter.shared and affectsHint(i) then
      answer = answer or { verdict, verdict == ALLOWED and mainWindow and timeAt(held[1], held[1].size) or now }
      report(answer, i, false)
    end
  end
  return answer
end

-- take judges the other keys first, so that a first send need not read the main key.
local function take(k, request, links)
  for i = 2, #counters do
    if not hold(i, k) then return DAMAGED end
  end
  local mayBeFirst = mainWindow and #counters > 1 and records[keys[k]] == nil
  if mayBeFirst and judge(2) and countFirstSend(keys[k], links) then
    return allow(2, FIRST_SEND, firstID) or FIRST_SEND
  end

  if not hold(1, k) then return DAMAGED end
  if not judge(1) then return refuse() end
  return allow(1, ALLOWED, firstID + request, links) or { ALLOWED, now }
end
