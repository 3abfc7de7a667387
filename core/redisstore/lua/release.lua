-- The actions that take a send off one key, and read and delete. remove and verify
-- act on a number's main key, and answer with the send's time and the links to the
-- keys that must give it up too.

local nothing = {}

function Record:empty()
  local sends, earned = self:between(0, self.size)
  return sends + earned == 0 and self.header.lockedUntil <= now
end

function Record:uncountEntry(index, earns)
  local changed = {}
  for i = index, self.size do
    local sends, earned = self:totalsAt(i)
    changed[#changed + 1] = sub(self:entryBytes(i, i), 1, 6) .. pack32(sends - 1) .. pack32(earned + earns)
  end
  self:replaceFrom(index, table.concat(changed))
  if self.sends then self.sends[index] = nil end
end

-- uncount is store.Record.Uncount, and reports whether it found a send to take out.
function Record:uncount(at, earns)
  local since = self:between(self:firstAfter(at - 1) - 1, self.size)
  if at <= self:timeAt(0) or since == 0 then return false end
  self:uncountEntry(self:nthNewest(since), earns)
  return true
end

-- A send is named by its time in 6 bytes and its ID in 4.
function Record:remove(send)
  for i, stored in pairs(self.sends or nothing) do
    if sub(stored, 1, 6) .. sub(stored, 8, SINGLE_SIZE) == send then
      self:uncountEntry(i, 0)
      return { unpack48(send, 1), sub(stored, SINGLE_SIZE + 1) }
    end
  end
  return nothing
end

-- verify unlinks the latest send from the keys of unverified sends, unless an
-- owner's send is as late.
function Record:verify(owners)
  local latest, at = self.sends and self.sends[self.size], self:timeAt(self.size)
  if not latest or owners and owners.size > 0 and owners:timeAt(owners.size) >= at then return nothing end
  local isUnverified, kept, unlinked = UNVERIFIED_LINKS, '', ''
  for position = SINGLE_SIZE + 1, #latest, LINK_SIZE do
    local link = sub(latest, position, position + LINK_SIZE - 1)
    if isUnverified[byte(link)] then unlinked = unlinked .. link else kept = kept .. link end
  end
  if unlinked == '' then return nothing end
  self:setSend(sub(latest, 8, SINGLE_SIZE), kept)
  self.changedFrom = self.size
  return { at, unlinked }
end

-- undo takes out a send that its caller was not allowed after all. No lock was on
-- when it was counted, so a lock that is on now was started by it.
function Record:undo(send)
  local removed = self:remove(send) ~= nothing or self:uncount(unpack48(send, 1), 0)
  if removed and self.header.lockedUntil > now then self:setLock(now, '') end
end

local unused = newHeader(1, 0, false, 0, '')

local function answer(k, send)
  if action == 'read' then return { read(keys[k]) or '' } end
  if action == 'delete' then
    call('DEL', keys[k])
    return nothing
  end

  local record = load(keys[k], unused)
  if not record then
    return DAMAGED
  elseif action == 'verify' then
    return record:verify(keysPerRequest > 1 and load(keys[k + 1], unused))
  elseif action == 'remove' then
    return record:remove(send)
  elseif action == 'undo' then
    record:undo(send)
  else
    record:uncount(unpack48(send, 1), action == 'earn' and 1 or 0)
  end
  return nothing
end

for request = 1, requests do
  reply[1 + request] = answer(routingKeys + (request - 1) * keysPerRequest + 1, arguments[RUN_ARGUMENTS + request])
end
for key, record in pairs(records) do
  if record and record.changedFrom then
    -- An empty key goes, or a refused bot would leave one for each number.
    if record:empty() then call('DEL', key) else record:save(key) end
  end
end
return reply
