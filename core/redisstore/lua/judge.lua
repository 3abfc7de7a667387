-- From report on, core/internal/store/judge.go has the same functions, in the same order.

local counters = countersJSON ~= '' and cjson.decode(countersJSON) or {}

-- withOld adds the sends of a format 1 log, which the last release may still be writing.
local function withOld(log, old)
  local both, i, j = { size = log.size + old.size, [0] = entry(log, 0) }, 0, 0
  for n = 1, both.size do
    local oldIsNext = i == log.size or j < old.size and old[j + 1].at < entry(log, i + 1).at
    if oldIsNext then j = j + 1 else i = i + 1 end
    local current = entry(log, i)
    both[n] = { at = oldIsNext and old[j].at or current.at, sends = current.sends + old[j].sends, earned = current.earned }
  end
  return both
end

local function judgedLog(record)
  if not record.old then return record.log end
  record.withOld = record.withOld or withOld(record.log, record.old.log)
  return record.withOld
end

-- loadRequest returns a record for each counter, or nil if one is damaged.
local function loadRequest(firstKey)
  local held, k = {}, firstKey
  for i = 1, #counters do
    local counter = counters[i]
    local record = load(KEYS[k], counter.format)
    if not record then return nil end
    local old = counter.oldKey and values[KEYS[k + 1]] or oldValue ~= '' and oldValue
    if old and not record.old then
      record.old = decode(old)
      if not record.old then return nil end
      if record.old.lockedUntil > record.lockedUntil then
        record.lockedUntil, record.lockedBy = record.old.lockedUntil, record.old.lockedBy
      end
    end
    held[i], k = record, k + (counter.oldKey and 2 or 1)
  end
  return held
end

local function sendsHeld(log)
  return newest(log).sends - log[0].sends
end

-- room is at least how many more sends the key allows, and is exact if it is not
-- positive. It is kept for the run, so that a busy budget is searched only once.
local function room(record, counter)
  if not record.room then
    local log, least = judgedLog(record), math.huge
    local held = sendsHeld(log)
    for i = 1, #counter.limits do
      local limit = counter.limits[i]
      local used, allowed = held, limit.max
      if used >= allowed then used, allowed = tally(log, limit, firstAfter(log, cutoff(limit.per))) end
      least = min(least, allowed - used)
    end
    record.room = least
  end
  return record.room
end

local function refuses(record, counter)
  return record.lockedUntil > now or room(record, counter) <= 0
end

-- An answer is: 1 if allowed, the send's time and ID, the usages and the locks.
local function newAnswer(allowed, at, id)
  return { allowed and 1 or 0, at, id, {}, {} }
end

local function report(answer, record, counter, lockStarted)
  local usages, locks = answer[4], answer[5]
  for _, limit in ipairs(counter.limits) do
    local n = #usages
    usages[n + 1] = limit.index
    usages[n + 2], usages[n + 3], usages[n + 4], usages[n + 5] = usage(judgedLog(record), limit)
  end
  if record.lockedUntil > now then
    locks[#locks + 1] = { counter.index, record.lockedUntil - now, record.lockedBy, lockStarted and 1 or 0 }
  end
end

local function judge(held)
  for i = 1, #counters do
    if refuses(held[i], counters[i]) then return false end
  end
  return true
end

local function fullWithoutLockout(held, scope)
  for i, counter in ipairs(counters) do
    for _, limit in ipairs(counter.limits) do
      if counter.scope == scope and limit.lockout == 0 then
        local log = judgedLog(held[i])
        local used, allowed = tally(log, limit, firstAfter(log, cutoff(limit.per)))
        if used >= allowed then return true end
      end
    end
  end
  return false
end

-- startLocks returns the set of keys that it locked, by their place in held.
local function startLocks(held)
  local started, ownRefused = {}, false
  for i, counter in ipairs(counters) do -- the number's own come first
    local record, own = held[i], counter.scope == ''
    if ownRefused and not own then break end
    ownRefused = ownRefused or own and refuses(record, counter)
    if record.lockedUntil <= now and room(record, counter) <= 0 and not fullWithoutLockout(held, counter.scope) then
      for _, limit in ipairs(counter.limits) do
        local used, allowed, freesIn = usage(judgedLog(record), limit)
        local ends = max(now + freesIn, ending(now, limit.lockout))
        if used >= allowed and ends > record.lockedUntil then
          record.lockedUntil, record.lockedBy, record.rewrite, started[i] = ends, limit.name, true, true
        end
      end
    end
  end
  return started
end

-- affectsHint reports whether take must report the key: see store.Result.
local function affectsHint(record, counter)
  return counter.scope == '' or refuses(record, counter)
    or counter.earnsFrom and sendsHeld(judgedLog(record)) >= counter.earnsFrom
end

local function peek(held)
  local answer = newAnswer(judge(held), now, 0)
  for i, counter in ipairs(counters) do report(answer, held[i], counter, false) end
  return answer
end

local function refuse(held)
  local answer, started = newAnswer(false, now, 0), startLocks(held)
  for i, counter in ipairs(counters) do
    widen(held[i], counter)
    if affectsHint(held[i], counter) then report(answer, held[i], counter, started[i]) end
  end
  return answer
end

-- take's argument is the links to store on the main key or, in a later step that
-- has no main key, the send that the first step counted.
local function take(held, request, argument)
  if not judge(held) then return refuse(held) end

  local at, id, links, firstSend
  if counters[1].main then
    at, id, links, firstSend = max(now, newest(held[1].log).at), firstID + request, argument, held[1].log.size == 0
  else
    at, id = unpack48(byte(argument, 1, 6)), unpack32(byte(argument, 7, 10))
  end

  local answer
  for i = 1, #counters do
    local record, counter = held[i], counters[i]
    widen(record, counter)
    local added = count(record, counter, at)
    if record.format == 1 then
      added.id, added.bytes = id, encodeSend(added.at, id, counter.main and links or '')
    end
    record.room, record.withOld = record.room > 1 and record.room - 1, nil
    if not counter.shared and not (counter.main and firstSend) and affectsHint(record, counter) then
      answer = answer or newAnswer(true, at, id)
      report(answer, record, counter, false)
    end
  end

  -- Go can tell by itself how the main key stands after a first send. With nothing
  -- else to report, the answer is only the send's ID, less firstID.
  if firstSend and not answer then return request end
  answer = answer or newAnswer(true, at, id)
  if firstSend then report(answer, held[1], counters[1], false) end
  return answer
end
