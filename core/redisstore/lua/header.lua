-- docs/storage.md gives the stored bytes. Each decoder returns nil for bytes that
-- this script did not write.
--
-- Records share headers, so a header is replaced and never changed. A record's
-- changedFrom is its first entry that must be written; entry 0 brings the header too.

local function unpack32(bytes, position)
  local a, b, c, d = byte(bytes, position, position + 3)
  return ((a * 256 + b) * 256 + c) * 256 + d
end

local function unpack48(bytes, position)
  local a, b, c, d, e, f = byte(bytes, position, position + 5)
  return ((((a * 256 + b) * 256 + c) * 256 + d) * 256 + e) * 256 + f
end

local function newHeader(format, window, daily, lockedUntil, lockedBy)
  return { format = format, window = window, daily = daily, lockedUntil = lockedUntil, lockedBy = lockedBy, bytes = false }
end

local function decodeHeader(bytes)
  local mark, windowTop, _, _, _, _, _, lockTop = byte(bytes, 1, 8)
  local format = (mark == SLIDING_1 or mark == DAILY_1) and 1 or (mark == SLIDING_2 or mark == DAILY_2) and 2
  if not format or windowTop > MAX_TOP_BYTE or lockTop > MAX_TOP_BYTE then return nil end
  local header = newHeader(format, unpack48(bytes, 2), mark == DAILY_1 or mark == DAILY_2, unpack48(bytes, 8), sub(bytes, HEADER_SIZE + 1))
  header.bytes = bytes
  return header
end

function Record:encodeHeader()
  local header = self.header
  if not header.bytes then
    local mark = header.format == 1 and (header.daily and DAILY_1 or SLIDING_1) or (header.daily and DAILY_2 or SLIDING_2)
    header.bytes = char(mark) .. pack48(header.window) .. pack48(header.lockedUntil) .. char(#header.lockedBy) .. header.lockedBy
  end
  return header.bytes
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
