-- Taking a send off one key. remove and verify act on a number's main key, and
-- answer with the send's time and the links to the keys that must give it up too.

local NOTHING = {}

local function findSend(log, at, id)
  for i = 1, log.size do
    if log[i] and log[i].at == at and log[i].id == id then return i end
  end
end

local function remove(record, at, id)
  local index = findSend(record.log, at, id)
  if not index then return NOTHING end
  uncountEntry(record, index, 0)
  return { at, linksOf(record.log[index]) }
end

-- verify unlinks the latest send from the keys of unverified sends, unless an
-- owner's send is as late.
local function verify(record, owners)
  local latest = newest(record.log)
  if not latest.id or owners and owners.stored and newest(owners.log).at >= latest.at then return NOTHING end
  local links, kept, unlinked = linksOf(latest), '', ''
  for position = 1, #links, LINK_SIZE do
    local link = sub(links, position, position + LINK_SIZE - 1)
    if UNVERIFIED_LINKS[byte(link)] then unlinked = unlinked .. link else kept = kept .. link end
  end
  if unlinked == '' then return NOTHING end
  latest.bytes, record.rewrite = encodeSend(latest.at, latest.id, kept), true
  return { latest.at, unlinked }
end

-- undo takes out a send that its caller was not allowed after all. No lock was on
-- when it was counted, so a lock that is on now was started by it.
local function undo(record, at, id)
  local removed = remove(record, at, id) ~= NOTHING or uncount(record, at, 0)
  if removed and record.lockedUntil > now then
    record.lockedUntil, record.lockedBy, record.rewrite = now, '', true
  end
end
