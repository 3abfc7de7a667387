-- Stored formats 1 and 2; docs/storage.md gives their bytes.

local HEADER_SIZE, SINGLE_SIZE, MERGED_SIZE, MERGED_MARK = 14, 11, 15, 255
local MAX_TOP_BYTE = 63 -- of a time, so that sums of times fit in 48 bits
local FORMAT_OF = { [SLIDING_1] = 1, [DAILY_1] = 1, [SLIDING_2] = 2, [DAILY_2] = 2 }

local function unpack48(a, b, c, d, e, f)
  return ((((a * 256 + b) * 256 + c) * 256 + d) * 256 + e) * 256 + f
end

local function unpack32(a, b, c, d)
  return ((a * 256 + b) * 256 + c) * 256 + d
end

-- Each decoder returns nil for bytes that this script did not write.

local function decodeLog1(bytes, position)
  local log, sends = { size = 0, [0] = { at = now - 1, sends = 0, earned = 0 } }, 0
  while position <= #bytes do
    local links = byte(bytes, position + 6)
    if not links or byte(bytes, position) > MAX_TOP_BYTE then return nil end
    local last = position - 1 + (links == MERGED_MARK and MERGED_SIZE or SINGLE_SIZE + links * LINK_SIZE)
    if last > #bytes then return nil end

    local at, word = unpack48(byte(bytes, position, position + 5)), unpack32(byte(bytes, position + 7, position + 10))
    local span = 0
    log.size = log.size + 1
    if links == MERGED_MARK then
      sends, span = sends + word, unpack32(byte(bytes, last - 3, last))
      log[log.size] = { at = at, sends = sends, earned = 0 }
    else
      sends = sends + 1
      log[log.size] = { at = at, sends = sends, earned = 0, id = word, bytes = sub(bytes, position, last) }
    end
    if log.size == 1 then log[0].at = at - span - 1 end
    position = last + 1
  end
  return log
end

local function decodeLog2(bytes, position)
  local entries = (#bytes + 1 - position) / ENTRY_SIZE
  if entries < 1 or entries % 1 ~= 0 then return nil end
  local log = { size = entries - 1, bytes = bytes, position = position, [0] = false }
  entry(log, 0)
  return log
end

local function decode(bytes)
  local mark, w1, w2, w3, w4, w5, w6, l1, l2, l3, l4, l5, l6, nameSize = byte(bytes, 1, HEADER_SIZE)
  local format = FORMAT_OF[mark]
  if not nameSize or not format or w1 > MAX_TOP_BYTE or l1 > MAX_TOP_BYTE then return nil end
  local nameEnd = HEADER_SIZE + nameSize
  local log = format == 1 and decodeLog1(bytes, nameEnd + 1) or format == 2 and decodeLog2(bytes, nameEnd + 3)
  if not log or nameEnd > #bytes then return nil end
  return {
    format = format, log = log, stored = true,
    window = unpack48(w1, w2, w3, w4, w5, w6), daily = mark == DAILY_1 or mark == DAILY_2,
    lockedUntil = unpack48(l1, l2, l3, l4, l5, l6), lockedBy = nameSize > 0 and sub(bytes, HEADER_SIZE + 1, nameEnd) or '',
    compactAt = format == 2 and unpack32(0, 0, byte(bytes, nameEnd + 1, nameEnd + 2)) or 0,
  }
end

local function encodeSend(at, id, links)
  return pack48(at) .. char(#links / LINK_SIZE) .. pack32(id) .. links
end

local function linksOf(send)
  return sub(send.bytes, SINGLE_SIZE + 1)
end

local function encodeLog1(log)
  local parts = {}
  for i = 1, log.size do
    local before, current = log[i - 1], log[i]
    local sends = current.sends - before.sends
    if sends == 1 and current.id then
      parts[#parts + 1] = current.bytes
    elseif sends > 0 then
      local span = min(max(0, current.at - before.at - 1), 2 ^ 32 - 1)
      parts[#parts + 1] = pack48(current.at) .. char(MERGED_MARK) .. pack32(sends) .. pack32(span)
    end
  end
  return table.concat(parts)
end

local function encodeEntry2(log, i)
  local current = entry(log, i)
  if current.position then return sub(log.bytes, current.position, current.position + ENTRY_SIZE - 1) end
  return pack48(current.at) .. pack32(current.sends) .. pack32(current.earned)
end

local function encodeLog2(log, from)
  if from == log.size then return encodeEntry2(log, from) end
  local parts = {}
  for i = from, log.size do parts[#parts + 1] = encodeEntry2(log, i) end
  return table.concat(parts)
end

local function encode(record)
  local header = pack48(record.window) .. pack48(record.lockedUntil) .. char(#record.lockedBy) .. record.lockedBy
  if record.format == 1 then
    return char(record.daily and DAILY_1 or SLIDING_1) .. header .. encodeLog1(record.log)
  end
  return char(record.daily and DAILY_2 or SLIDING_2) .. header
    .. char(floor(record.compactAt / 256), record.compactAt % 256) .. encodeLog2(record.log, 0)
end
