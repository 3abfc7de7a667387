-- Taking a send off one key. remove and verify act on a number's main key, and
-- answer with the send's time and the links to the keys that must give it up too.

local NOTHING = {}

-- A send is named by its time in 6 bytes and its ID in 4.
local function remove(record, send)
  local time, id = sub(send, 1, 6), sub(send, 7)
  for i, stored in pairs(record.sends or NOTHING) do
    if sub(stored, 1, 6) == time and sub(stored, 8, SINGLE_SIZE) == id then
      uncountEntry(record, i, 0)
      return { unpack48(send, 1), linksOf(stored) }
    end
  end
  return NOTHING
end

-- verify unlinks the latest send from the keys of unverified sends, unless an
-- owner's send is as late.
local function verify(record, owners)
  local latest, at = record.sends and record.sends[record.size], timeAt(record, record.size)
  if not latest or owners and owners.size > 0 and timeAt(owners, owners.size) >= at then return NOTHING end
  local links, kept, unlinked = linksOf(latest), '', ''
  for position = 1, #links, LINK_SIZE do
    local link = sub(links, position, position + LINK_SIZE - 1)
    if UNVERIFIED_LINKS[byte(link)] then unlinked = unlinked .. link else kept = kept .. link end
  end
  if unlinked == '' then return NOTHING end
  record.sends[record.size], record.changedFrom = encodeSend(sub(latest, 1, 6), unpack32(latest, 8), kept), 0
  return { at, unlinked }
end

-- undo takes out a send that its caller was not allowed after all. No lock was on
-- when it was counted, so a lock that is on now was started by it.
local function undo(record, send)
  local removed = remove(record, send) ~= NOTHING or uncount(record, unpack48(send, 1), 0)
  if removed and record.header.lockedUntil > now then setLock(record, now, '') end
end
