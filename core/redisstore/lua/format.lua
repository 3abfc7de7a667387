-- Stored formats 1 and 2; docs/storage.md gives their bytes.

local MAX_TOP_BYTE = 63 -- of a time, so that sums of times fit in 48 bits
local FORMAT_OF = { [char(SLIDING_1)] = 1, [char(DAILY_1)] = 1, [char(SLIDING_2)] = 2, [char(DAILY_2)] = 2 }

local function unpack32(bytes, position)
  local a, b, c, d = byte(bytes, position, position + 3)
  return ((a * 256 + b) * 256 + c) * 256 + d
end

-- Each decoder returns nil for bytes that this script did not write.

local function decodeHeader(bytes)
  local mark, format = byte(bytes), FORMAT_OF[sub(bytes, 1, 1)]
  if not format or byte(bytes, 2) > MAX_TOP_BYTE or byte(bytes, 8) > MAX_TOP_BYTE then return nil end
  return newHeader(format, unpack48(bytes, 2), mark == DAILY_1 or mark == DAILY_2, unpack48(bytes, 8), sub(bytes, HEADER_SIZE + 1))
end

-- decode1 turns format 1 into a log, so that one set of functions serves both formats.
local function decode1(header, bytes, position)
  local entries, sends, total = { EMPTY_LOG }, {}, 0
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
      entries[1] = pack48(max(0, unpack48(bytes, position) - span - 1)) .. NO_TOTALS
    end
    entries[#entries + 1] = sub(bytes, position, position + 5) .. pack32(total) .. '\0\0\0\0'
    position = last + 1
  end
  local record = newRecord(header, table.concat(entries), 1)
  record.sends, record.stored = sends, bytes
  return record
end

local function decode2(header, bytes, position)
  local record = newRecord(header, bytes, position + 2)
  return record.size >= 0 and record.size % 1 == 0 and record or nil
end

local headers = {} -- by their bytes, since most keys of a run have the same

local function decode(bytes)
  local headerEnd = HEADER_SIZE + (byte(bytes, HEADER_SIZE) or 0)
  if #bytes < headerEnd then return nil end
  local headerBytes = sub(bytes, 1, headerEnd)
  local header = headers[headerBytes] or decodeHeader(headerBytes)
  if not header then return nil end
  headers[headerBytes] = header
  return (header.format == 1 and decode1 or decode2)(header, bytes, headerEnd + 1)
end

-- compactAt is the number of entries at which to compact a record of format 2.
local function compactAt(record)
  if record.compactAt or record.position == 1 then return record.compactAt or 0 end
  local high, low = byte(record.bytes, record.position - 2, record.position - 1)
  return high * 256 + low
end

local function encodeSend(time, id, links)
  return time .. char(#links / LINK_SIZE) .. pack32(id) .. links
end

local function linksOf(send)
  return sub(send, SINGLE_SIZE + 1)
end

local function encodeHeader(header)
  if not header.bytes then
    local mark = header.format == 1 and (header.daily and DAILY_1 or SLIDING_1) or (header.daily and DAILY_2 or SLIDING_2)
    header.bytes = char(mark) .. pack48(header.window) .. pack48(header.lockedUntil) .. char(#header.lockedBy) .. header.lockedBy
  end
  return header.bytes
end

local function encode1(record)
  if not record.changedFrom and record.stored then return record.stored end
  local parts = { encodeHeader(record.header) }
  for i = 1, record.size do
    local sends = between(record, i - 1, i)
    if sends == 1 and record.sends[i] then
      parts[#parts + 1] = record.sends[i]
    elseif sends > 0 then
      local at = timeAt(record, i)
      local span = min(max(0, at - timeAt(record, i - 1) - 1), TOTALS_WRAP - 1)
      parts[#parts + 1] = pack48(at) .. char(MERGED_MARK) .. pack32(sends) .. pack32(span)
    end
  end
  return table.concat(parts)
end

local function encode2(record)
  local entries = compactAt(record)
  return encodeHeader(record.header) .. char(floor(entries / 256), entries % 256) .. entryBytes(record, 0, record.size)
end
