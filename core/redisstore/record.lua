-- A record is what one key holds; docs/redis.md gives its bytes. Records are
-- read once and written once however many requests of a batch they serve.

local MERGED, LINK, MAX_TOP_BYTE = 255, 13, 63 -- so that sums of times fit in 48 bits

local function pack32(n)
  return char(floor(n / 16777216) % 256, floor(n / 65536) % 256, floor(n / 256) % 256, n % 256)
end

local function number(a, b, c, d, e, f)
  return ((((a * 256 + b) * 256 + c) * 256 + d) * 256 + e) * 256 + f
end

local function single(at, id, links)
  return { at = at, first = at, sends = 1, id = id, bytes = pack48(at) .. char(#links / LINK) .. pack32(id) .. links }
end

local function merged(first, at, sends)
  return { at = at, first = first, sends = sends, bytes = pack48(at) .. char(MERGED) .. pack32(sends) .. pack32(at - first) }
end

local function blank()
  return { window = 0, daily = false, lockedUntil = 0, lockedBy = '', entries = {} }
end

-- decode returns false for a value that this script did not write.
local function decode(value)
  local kind, nameLength = byte(value, 1), byte(value, 14)
  if not nameLength or kind ~= SLIDING and kind ~= DAILY then return false end
  if byte(value, 2) > MAX_TOP_BYTE or byte(value, 8) > MAX_TOP_BYTE then return false end
  local entries, count, p = {}, 0, 15 + nameLength
  while p + 10 <= #value do
    local a, b, c, d, e, f, links, g, h, i, j, k, l, m, n = byte(value, p, p + 14)
    local at, word = number(a, b, c, d, e, f), ((g * 256 + h) * 256 + i) * 256 + j
    local first, sends, id, size = at, 1, word, 11 + links * LINK
    if a > MAX_TOP_BYTE or links == MERGED and not n then return false end
    if links == MERGED then
      first, sends, id, size = at - number(0, 0, k, l, m, n), word, nil, 15
    end
    count = count + 1
    entries[count] = { at = at, first = first, sends = sends, id = id, bytes = sub(value, p, p + size - 1) }
    p = p + size
  end
  return p == #value + 1 and {
    stored = true, bytes = value, entries = entries, daily = kind == DAILY, window = number(byte(value, 2, 7)),
    lockedUntil = number(byte(value, 8, 13)), lockedBy = sub(value, 15, 14 + nameLength),
  }
end

local function encode(record)
  if not record.bytes then
    local parts, entries = { char(record.daily and DAILY or SLIDING) .. pack48(record.window)
      .. pack48(record.lockedUntil) .. char(#record.lockedBy) .. record.lockedBy }, record.entries
    for i = 1, #entries do parts[i + 1] = entries[i].bytes end
    record.bytes = table.concat(parts)
  end
  return record.bytes
end

local records = {}

local function load(key)
  if records[key] == nil then
    local value = redis.pcall('GET', key)
    if type(value) ~= 'table' then
      if value then records[key] = decode(value) else records[key] = blank() end
    elseif string.find(value.err, 'WRONGTYPE') then
      records[key] = false
    else
      error(value.err)
    end
  end
  return records[key]
end

local function touch(record)
  record.bytes, record.changed = nil, true
end
