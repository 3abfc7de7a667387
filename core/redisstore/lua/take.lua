-- The actions take and peek. An answer is a verdict, and then what report adds.

local counters = cjson.decode(countersJSON) -- see scriptCounter in plan.go
local held = {} -- the record of each counter, for the request at hand

-- Read the format 2 keys and their twins in one call.
local wanted = {}
local function want(offset)
  for k = routingKeys + 1 + offset, #keys, keysPerRequest do
    if fetched[keys[k]] == nil then wanted[#wanted + 1], fetched[keys[k]] = keys[k], false end
  end
end
for i, counter in ipairs(counters) do
  counter.index, counter.header = i, newHeader(counter.format, counter.window, counter.daily, 0, '')
  if counter.format == 2 then want(counter.offset) end
  if counter.twin then want(counter.offset + 1) end
end
if #wanted > 0 then
  local values = call('MGET', unpack(wanted))
  for i, value in ipairs(values) do fetched[wanted[i]] = value end
end

-- hold loads the records of counters from to to, for the request whose keys start
-- at keys[k]. It reports false if one is damaged.
local function hold(k, from, to)
  for i = from, to do
    local counter = counters[i]
    local record = load(keys[k + counter.offset], counter.header)
    if not record or record.header.format ~= counter.format then return false end
    held[i], record.counter = record, counter

    local twin = counter.twin and fetched[keys[k + counter.offset + 1]] or twinValue ~= '' and twinValue
    if twin and not record.twin then
      local old = decode(twin)
      if not old or old.header.format ~= 1 then return false end
      record.twin = old
      local lock = old.header
      if lock.lockedUntil > max(now, record.header.lockedUntil) then record:setLock(lock.lockedUntil, lock.lockedBy) end
    end
  end
  return true
end

local function peek(k)
  if not hold(k, 1, #counters) then return DAMAGED end
  local answer = { NOT_JUDGED }
  for _, record in ipairs(held) do record:report(answer, 0) end
  return answer
end

-- allow counts the send on the records from the given one on. It returns nil if
-- there is nothing to report.
local function allow(from, verdict, id, links)
  local answer
  for i = from, #counters do
    local record = held[i]
    record:widen()
    record:count(id, i == 1 and links or '')
    record:useRoom()
    if not record.counter.shared and record:affectsHint() then
      answer = answer or { verdict }
      record:report(answer, 0)
    end
  end
  return answer
end

-- take judges the other keys first, so that a first send need not read the main key.
local function take(k, request, links)
  held[1] = false -- not loaded yet
  if not hold(k, 2, #counters) then return DAMAGED end
  local mayBeFirst = mainWindow and #counters > 1 and records[keys[k]] == nil
  if mayBeFirst and judge(held, 2) then
    local counted = countFirstSend(keys[k], links)
    if counted then return allow(2, FIRST_SEND, firstID) or FIRST_SEND end
  end

  if not hold(k, 1, 1) then return DAMAGED end
  if not judge(held, 1) then return refuse(held) end
  return allow(1, ALLOWED, firstID + request, links) or ALLOWED
end

for request = 1, requests do
  local k = routingKeys + (request - 1) * keysPerRequest + 1
  if action == 'peek' then
    reply[1 + request] = peek(k)
  elseif not reply[1 + request] then -- first.lua has not answered it
    reply[1 + request] = take(k, request, arguments[RUN_ARGUMENTS + request])
  end
end
if action == 'peek' then return reply end

for key, record in pairs(records) do
  if record and record.counter then
    if record.header.format == 2 and record.added > 0 then record:addSends() end
    if record.changedFrom then
      if record:compactionIsDue() then record:compact() end
      record:save(key)
    end
  end
end
return reply
