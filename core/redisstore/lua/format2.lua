-- Format 2 is read in place, so that a decision costs the same however long the log
-- is. Its entries are in self.bytes, from self.position on.

local Format2 = setmetatable({}, Record)
Format2.__index = Format2

-- A record that is not stored as it is has no header in its bytes, so its position is 1.
local function decode2(header, bytes, position)
  local size = (#bytes + 1 - position) / ENTRY_SIZE - 1
  if size < 0 or size % 1 ~= 0 then return nil end
  return setmetatable({
    header = header, bytes = bytes, position = position, size = size, counter = false, room = false, changedFrom = false, added = 0,
  }, Format2)
end

function Format2:timeAt(i)
  return unpack48(self.bytes, self.position + i * ENTRY_SIZE)
end

function Format2:totalsAt(i)
  local position = self.position + i * ENTRY_SIZE + 6
  local a, b, c, d, e, f, g, h = byte(self.bytes, position, position + 7)
  return ((a * 256 + b) * 256 + c) * 256 + d, ((e * 256 + f) * 256 + g) * 256 + h
end

function Format2:entryBytes(from, to)
  return sub(self.bytes, self.position + from * ENTRY_SIZE, self.position + (to + 1) * ENTRY_SIZE - 1)
end

-- replaceFrom puts entries in the place of entry i and all after it.
function Format2:replaceFrom(i, entries)
  local kept = i > self.size and self.bytes or sub(self.bytes, 1, self.position + i * ENTRY_SIZE - 1)
  self.bytes, self.size = kept .. entries, i + #entries / ENTRY_SIZE - 1
  self.changedFrom = min(self.changedFrom or i, i)
end

function Format2:keep(indexes)
  local entries = {}
  for n, i in ipairs(indexes) do entries[n] = self:entryBytes(i, i) end
  self.bytes, self.position, self.size, self.compactedTo = table.concat(entries), 1, #entries - 1, #entries
end

function Format2:uncountEntry(index, earns)
  local changed = {}
  for i = index, self.size do
    local sends, earned = self:totalsAt(i)
    changed[#changed + 1] = sub(self:entryBytes(i, i), 1, 6) .. pack32(sends - 1) .. pack32(earned + earns)
  end
  self:replaceFrom(index, table.concat(changed))
end

-- compactAt is the number of entries at which to compact the log.
function Format2:compactAt()
  if self.position == 1 then return floor((self.compactedTo or 0) * 3 / 2) end
  local high, low = byte(self.bytes, self.position - 2, self.position - 1)
  return high * 256 + low
end

-- save writes only the changed entries if it can, which keeps replication small.
function Format2:save(key)
  if self.position == 1 or self.changedFrom == 0 then
    local compactAt = self:compactAt()
    local value = self:encodeHeader() .. char(floor(compactAt / 256), compactAt % 256) .. self:entryBytes(0, self.size)
    call('SET', key, value, 'PX', self:lifetime())
    return
  end
  local offset = self.position - 1 + self.changedFrom * ENTRY_SIZE
  call('SETRANGE', key, text(offset), sub(self.bytes, offset + 1))
  if action == 'take' then call('PEXPIRE', key, self:lifetime()) end
end
