-- Stored formats 1 and 2; docs/storage.md gives their bytes.
-- Each decoder returns nil for bytes that this script did not write.

local function unpack32(bytes, position)
  local a, b, c, d = byte(bytes, position, position + 3)
  return ((a * 256 + b) * 256 + c) * 256 + d
end

local function decodeHeader(bytes)
  local mark = byte(bytes)
  local format = (mark == SLIDING_1 or mark == DAILY_1) and 1 or (mark == SLIDING_2 or mark == DAILY_2) and 2
  if not format or byte(bytes, 2) > MAX_TOP_BYTE or byte(bytes, 8) > MAX_TOP_BYTE then return nil end
  return newHeader(format, unpack48(bytes, 2), mark == DAILY_1 or mark == DAILY_2, unpack48(bytes, 8), sub(bytes, HEADER_SIZE + 1))
end

-- decode1 turns format 1 into a log, so that one set of methods serves both formats.
local function decode1(header, bytes, position)
  local entries, sends, total = { emptyLog }, {}, 0
  while position <= #bytes do
    local links = byte(bytes, position + 6)
    if not links or byte(bytes, position) > MAX_TOP_BYTE then return nil end
    local last = position - 1 + (links == MERGED_MARK and MERGED_SIZE or SINGLE_SIZE + links * LINK_SIZE)
    if last > #bytes then return nil end

    if links == MERGED_MARK then
      total = total + unpack32(bytes, position + 7)
    else
      total, sends[#entries] = total + 1, sub(bytes, position, last)
    end
    if #entries == 1 then
      local span = links == MERGED_MARK and unpack32(bytes, last - 3) or 0
      entries[1] = pack48(max(0, unpack48(bytes, position) - span - 1)) .. '\0\0\0\0\0\0\0\0'
    end
    entries[#entries + 1] = sub(bytes, position, position + 5) .. pack32(total) .. '\0\0\0\0'
    position = last + 1
  end
  local record = newRecord(header, table.concat(entries), 1)
  record.sends, record.stored = sends, bytes
  return record
end

local headers = {} -- by their bytes, since most keys of a run have the same

local function decode(bytes)
  local headerEnd = HEADER_SIZE + (byte(bytes, HEADER_SIZE) or 0)
  if #bytes < headerEnd then return nil end
  local headerBytes = sub(bytes, 1, headerEnd)
  local header = headers[headerBytes] or decodeHeader(headerBytes)
  if not header then return nil end
  headers[headerBytes], header.bytes = header, headerBytes
  if header.format == 1 then return decode1(header, bytes, headerEnd + 1) end

  local record = newRecord(header, bytes, headerEnd + 3) -- after the two bytes of compactAt
  return record.size >= 0 and record.size % 1 == 0 and record or nil
end

-- compactAt is the number of entries at which to compact a record of format 2.
function Record:compactAt()
  if self.position == 1 then return self.compactedTo and floor(self.compactedTo * 3 / 2) or 0 end
  local high, low = byte(self.bytes, self.position - 2, self.position - 1)
  return high * 256 + low
end

-- setSend makes the newest entry of a format 1 record a single send.
function Record:setSend(id, links)
  self.sends[self.size] = sub(self:entryBytes(self.size, self.size), 1, 6) .. char(#links / LINK_SIZE) .. id .. links
end

function Record:encodeHeader()
  local header = self.header
  if not header.bytes then
    local mark = header.format == 1 and (header.daily and DAILY_1 or SLIDING_1) or (header.daily and DAILY_2 or SLIDING_2)
    header.bytes = char(mark) .. pack48(header.window) .. pack48(header.lockedUntil) .. char(#header.lockedBy) .. header.lockedBy
  end
  return header.bytes
end

function Record:encode1()
  if not self.changedFrom and self.stored then return self.stored end
  local parts = { self:encodeHeader() }
  for i = 1, self.size do
    local sends = self.sends[i] and 1 or self:between(i - 1, i)
    if self.sends[i] then
      parts[#parts + 1] = self.sends[i]
    elseif sends > 0 then
      local at = self:timeAt(i)
      local span = min(max(0, at - self:timeAt(i - 1) - 1), 2 ^ 32 - 1)
      parts[#parts + 1] = pack48(at) .. char(MERGED_MARK) .. pack32(sends) .. pack32(span)
    end
  end
  return table.concat(parts)
end

function Record:encode2()
  local compactAt = self:compactAt()
  return self:encodeHeader() .. char(floor(compactAt / 256), compactAt % 256) .. self:entryBytes(0, self.size)
end
