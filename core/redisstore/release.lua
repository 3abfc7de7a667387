-- Taking a send off one key. remove and verify answer with the send's entry,
-- holding the links to the keys that must now give it up too.

local function remove(record, at, id)
  for i, entry in ipairs(record.entries) do
    if entry.at == at and entry.id == id then
      touch(record)
      return table.remove(record.entries, i).bytes
    end
  end
end

-- uncount takes out a send that is known to be counted here, merged or not.
local function uncount(record, at, id)
  if remove(record, at, id) then return '' end
  for i, entry in ipairs(record.entries) do
    if not entry.id and entry.first <= at and at <= entry.at then
      record.entries[i] = merged(entry.first, entry.at, entry.sends - 1)
      if entry.sends == 1 then table.remove(record.entries, i) end
      touch(record)
      return ''
    end
  end
end

-- undo takes out a send that another node has just refused. No lock was on when
-- it was counted, so a lock that is on now was started by it.
local function undo(record, at, id)
  if uncount(record, at, id) then record.lockedUntil, record.lockedBy = 0, '' end
end

-- verify unlinks the newest send from the keys of unverified sends.
local function verify(record)
  local newest, kept, unlinked = record.entries[#record.entries], '', ''
  if not newest or not newest.id then return end
  for p = 12, #newest.bytes, LINK do
    local link = sub(newest.bytes, p, p + LINK - 1)
    if byte(link) == 0 then kept = kept .. link else unlinked = unlinked .. link end
  end
  if unlinked == '' then return end
  record.entries[#record.entries] = single(newest.at, newest.id, kept)
  touch(record)
  return single(newest.at, newest.id, unlinked).bytes
end
