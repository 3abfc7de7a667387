-- A record is what one key holds: a log, and these fields besides.
--
--   header       its format, window, daily, lockedUntil and lockedBy. Records share
--                headers, so a header is replaced and never changed
--   changedFrom  the first entry that must be written; entry 0 brings the header too
--   sends        in format 1, the stored bytes of each entry that is a single send
--   counter, added, room   see count.lua and judge.lua

-- On a cluster the main key's server has its own clock. A send must be found again by
-- that server's time, so a log starts before it.
local logStart = min(now, sentFrom or now) - 1
local emptyLog = pack48(logStart) .. '\0\0\0\0\0\0\0\0'

local function newHeader(format, window, daily, lockedUntil, lockedBy)
  return { format = format, window = window, daily = daily, lockedUntil = lockedUntil, lockedBy = lockedBy }
end

local function newRecord(header, bytes, position)
  local size = (#bytes + 1 - position) / ENTRY_SIZE - 1
  return setmetatable({
    header = header, bytes = bytes, position = position, size = size, changedFrom = false, counter = false, added = 0, room = false,
  }, Record)
end

function Record:entryBytes(from, to)
  return sub(self.bytes, self.position + from * ENTRY_SIZE, self.position + (to + 1) * ENTRY_SIZE - 1)
end

-- replaceFrom puts entries in the place of entry i and all after it.
function Record:replaceFrom(i, entries)
  local kept = i > self.size and self.bytes or sub(self.bytes, 1, self.position + i * ENTRY_SIZE - 1)
  self.bytes, self.size = kept .. entries, i + #entries / ENTRY_SIZE - 1
  self.changedFrom = min(self.changedFrom or i, i)
end

function Record:setLock(lockedUntil, lockedBy)
  local header = self.header
  self.header, self.changedFrom = newHeader(header.format, header.window, header.daily, lockedUntil, lockedBy), 0
end

-- lifetime is the time until store.Record.Expiry, as text. The header remembers it,
-- since it is the same for all keys that have just counted a send.
function Record:lifetime()
  local header, newest = self.header, self:timeAt(self.size)
  if header.lifetimeAfter ~= newest then
    local expiry = max(header.lockedUntil, newest + header.window, header.daily and newest >= dayStart and dayEnd or now)
    header.lifetimeAfter, header.lifetime = newest, text(max(1, expiry - now) + grace)
  end
  return header.lifetime
end
