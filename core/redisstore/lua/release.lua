-- The actions that take a send off one key, and read and delete. remove and verify
-- act on a number's main key, and answer with the send's time and the links to the
-- keys that must give it up too.

local nothing = {}
local isUnverified = UNVERIFIED_LINKS

function Record:empty()
  local sends, earned = self:between(0, self.size)
  return sends + earned == 0 and self.header.lockedUntil <= now
end

-- uncount is store.Record.Uncount, and reports whether it found a send to take out.
function Record:uncount(at, earns)
  local since = self:between(self:firstAfter(at - 1) - 1, self.size)
  if at <= self:timeAt(0) or since == 0 then return false end
  self:uncountEntry(self:nthNewest(since), earns)
  return true
end

-- remove returns the send's links, or nil if the record does not list the send.
-- A send is named by its time in 6 bytes and its ID in 4.
function Record:remove(send)
  for i, entry in ipairs(self.entries or nothing) do
    if byte(entry, 7) ~= MERGED_MARK and sub(entry, 1, 6) .. sub(entry, 8, SINGLE_SIZE) == send then
      self:uncountEntry(i, 0)
      return sub(entry, SINGLE_SIZE + 1)
    end
  end
end

-- verify unlinks the latest send from the keys of unverified sends, unless an
-- owner's send is as late.
function Record:verify(owners)
  local latest, at = self.entries and self.entries[self.size], self:timeAt(self.size)
  local byOwner = owners and owners.size > 0 and owners:timeAt(owners.size) >= at
  if not latest or byte(latest, 7) == MERGED_MARK or byOwner then return nothing end
  local kept, unlinked = '', ''
  for position = SINGLE_SIZE + 1, #latest, LINK_SIZE do
    local link = sub(latest, position, position + LINK_SIZE - 1)
    if isUnverified[byte(link)] then unlinked = unlinked .. link else kept = kept .. link end
  end
  if unlinked == '' then return nothing end
  self.entries[self.size] = sub(latest, 1, 6) .. char(#kept / LINK_SIZE) .. sub(latest, 8, SINGLE_SIZE) .. kept
  self.changedFrom = self.size
  return { at, unlinked }
end

-- undo takes out a send that its caller was not allowed after all. No lock was on
-- when it was counted, so a lock that is on now was started by it.
function Record:undo(send)
  local removed = self:remove(send) or self:uncount(unpack48(send, 1), 0)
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
    local links = record:remove(send)
    if links and links ~= '' then return { unpack48(send, 1), links } end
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
