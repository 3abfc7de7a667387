-- Format 2 is read in place, so that a decision costs the same however long the log
-- is. Its entries are in self.bytes, from self.position on.

-- A record that is not stored as it is has no header in its bytes, so its position is 1.
function Format2.decode(header, bytes, position)
  local size = (#bytes + 1 - position) / ENTRY_SIZE - 1
  if size < 0 or size % 1 ~= 0 then return nil end
  return setmetatable({
    header = header, bytes = bytes, position = position, size = size, counter = false, room = false, changedFrom = false, added = 0,
  }, Format2)
end

local emptyLog = pack48(now - 1) .. '\0\0\0\0\0\0\0\0'

function Format2.start(header)
  return Format2.decode(header, emptyLog, 1)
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

-- All the sends of a run become one entry, when addSends is next called.
function Format2:count()
  self.added = self.added + 1
end

function Format2:addSends()
  local last = self.size
  -- The log must start before these sends by their main keys' clocks too. But it must not
  -- reach back to sends that have expired, or refunding one would take out a live send.
  local start = sentFrom and max(sentFrom - 1, self:horizon())
  if start and self:timeAt(0) > start then
    self:replaceFrom(0, pack48(start) .. sub(self:entryBytes(0, last), 7))
  end
  local lastAt, sends, earned = self:timeAt(last), self:totalsAt(last)
  local joinsLast = last > 0 and (lastAt >= countAt or self:mergeable(last - 1, last, countAt, self.added))
  local time = lastAt > countAt and pack48(lastAt) or countAtBytes
  self:replaceFrom(joinsLast and last or last + 1, time .. pack32(sends + self.added) .. pack32(earned))
  self.added = 0
end

function Format2:uncountEntry(index, earns)
  local changed = {}
  for i = index, self.size do
    local sends, earned = self:totalsAt(i)
    changed[#changed + 1] = sub(self:entryBytes(i, i), 1, 6) .. pack32(sends - 1) .. pack32(earned + earns)
  end
  self:replaceFrom(index, table.concat(changed))
end

function Format2:keep(indexes)
  local entries = {}
  for n, i in ipairs(indexes) do entries[n] = self:entryBytes(i, i) end
  self.bytes, self.position, self.size, self.compactedTo = table.concat(entries), 1, #entries - 1, #entries
end

-- compactAt is the number of entries at which to compact the log.
function Format2:compactAt()
  if self.position == 1 then return floor((self.compactedTo or 0) * 3 / 2) end
  local high, low = byte(self.bytes, self.position - 2, self.position - 1)
  return high * 256 + low
end

function Format2:compactionIsDue()
  return self.size + 1 >= MIN_COMPACT and self.size + 1 >= self:compactAt()
end

-- withTwin returns a log that also has the sends of the key's format 1 twin, which
-- the last release may still be writing.
function Format2:withTwin()
  local twin, entries, i, j = self.twin, { self:entryBytes(0, 0) }, 0, 0
  while i < self.size or j < twin.size do
    local twinIsNext = i == self.size or j < twin.size and twin:timeAt(j + 1) < self:timeAt(i + 1)
    if twinIsNext then j = j + 1 else i = i + 1 end
    local sends, earned = self:totalsAt(i)
    local time = twinIsNext and twin:timeAt(j) or self:timeAt(i)
    entries[#entries + 1] = pack48(time) .. pack32(sends + twin:totalsAt(j)) .. pack32(earned)
  end
  return Format2.decode(self.header, table.concat(entries), 1)
end

function Format2:log()
  if self.added > 0 then self:addSends() end
  if not self.twin then return self end
  if self.bothFor ~= self.bytes then self.both, self.bothFor = self:withTwin(), self.bytes end
  return self.both
end

function Format2:report(answer, lockStarted)
  local n = #answer
  answer[n + 1], answer[n + 2] = self.counter.index, lockStarted
  answer[n + 3], answer[n + 4] = max(0, self.header.lockedUntil - now), self.header.lockedBy
  for _, limit in ipairs(self.counter.limits) do
    n = #answer
    answer[n + 1], answer[n + 2], answer[n + 3], answer[n + 4] = self:log():usage(limit)
  end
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
