-- In format 1 each send keeps its ID and its links. self.entries has the stored bytes
-- of each entry, and self.totals the running totals if any entry is merged sends.

local function sendsIn(entry)
  return byte(entry, 7) == MERGED_MARK and unpack32(entry, 8) or 1
end

function Format1:setEntries(entries)
  local totals, total = nil, 0
  for i = 1, #entries do
    total = total + sendsIn(entries[i])
    if total ~= i or totals then
      totals = totals or {}
      totals[i] = total
    end
  end
  self.entries, self.size, self.totals = entries, #entries, totals
end

function Format1.decode(header, bytes, position)
  local entries = {}
  while position <= #bytes do
    local top, _, _, _, _, _, links = byte(bytes, position, position + 6)
    if not links or top > MAX_TOP_BYTE then return nil end
    local last = position - 1 + (links == MERGED_MARK and MERGED_SIZE or SINGLE_SIZE + links * LINK_SIZE)
    if last > #bytes then return nil end
    entries[#entries + 1], position = sub(bytes, position, last), last + 1
  end
  local record = setmetatable({ header = header, stored = bytes, entries = false, size = 0, counter = false, room = false, changedFrom = false }, Format1)
  record:setEntries(entries)
  return record
end

function Format1.start(header)
  return Format1.decode(header, '', 1)
end

function Format1:timeAt(i)
  if i > 0 then return unpack48(self.entries[i], 1) end
  local first = self.entries[1]
  if not first then return now - 1 end
  return unpack48(first, 1) - (byte(first, 7) == MERGED_MARK and unpack32(first, 12) or 0) - 1
end

function Format1:totalsAt(i)
  return self.totals and self.totals[i] or i, 0
end

function Format1:count(id, links)
  local last = self.size
  local time = last > 0 and self:timeAt(last) > countAt and sub(self.entries[last], 1, 6) or countAtBytes
  self.entries[last + 1] = time .. char(#links / LINK_SIZE) .. pack32(id) .. links
  if self.totals then self.totals[last + 1] = self.totals[last] + 1 end
  self.size, self.changedFrom = last + 1, last + 1
end

-- mergedEntry stands for the given number of sends, made after entry before and up to entry i.
function Format1:mergedEntry(before, i, sends)
  local at = self:timeAt(i)
  return pack48(at) .. char(MERGED_MARK) .. pack32(sends) .. pack32(min(max(0, at - self:timeAt(before) - 1), 2 ^ 32 - 1))
end

function Format1:uncountEntry(i)
  local sends = self:between(i - 1, i)
  if sends > 1 then self.entries[i] = self:mergedEntry(i - 1, i, sends - 1) else table.remove(self.entries, i) end
  self:setEntries(self.entries)
  self.changedFrom = i
end

-- keep leaves the log with the given entries, of which the first becomes entry 0.
function Format1:keep(indexes)
  local entries = {}
  for n = 2, #indexes do
    local before, i = indexes[n - 1], indexes[n]
    entries[n - 1] = i == before + 1 and self.entries[i] or self:mergedEntry(before, i, (self:between(before, i)))
  end
  self:setEntries(entries)
end

-- Format 1 is written whole anyway, so it is compacted as soon as that can help.
function Format1:compactionIsDue()
  return self.size > EXACT_MAX or self.size > 0 and self:timeAt(1) <= self:horizon()
end

function Format1:log()
  return self
end

function Format1:encode()
  return self.changedFrom and self:encodeHeader() .. table.concat(self.entries) or self.stored
end

-- The key is small, so Go gets its bytes and works out the rest.
function Format1:report(answer, lockStarted)
  local n = #answer
  answer[n + 1], answer[n + 2], answer[n + 3] = self.counter.index, lockStarted, self:encode()
end

function Format1:save(key)
  -- An instance in another zone may have set a later midnight.
  if action ~= 'take' or self.stored ~= '' and call('PTTL', key) > tonumber(self:lifetime()) then
    call('SET', key, self:encode(), 'XX', 'KEEPTTL')
  else
    call('SET', key, self:encode(), 'PX', self:lifetime())
  end
end
