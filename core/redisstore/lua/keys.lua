-- A key is read once and written once, however many requests of the run it serves.

local fetched = {} -- values that were read ahead, by key; false for a key that does not exist
local records = {} -- by key; false for a damaged key
local headers = {} -- by their bytes, since most keys of a run have the same

local function read(key)
  if fetched[key] ~= nil then return fetched[key] end
  local value = redis.pcall('GET', key)
  if type(value) ~= 'table' then return value end
  if string.find(value.err, 'WRONGTYPE') then return DAMAGED end
  error(value.err)
end

local function decode(bytes)
  local headerEnd = HEADER_SIZE + (byte(bytes, HEADER_SIZE) or 0)
  if #bytes < headerEnd then return nil end
  local headerBytes = sub(bytes, 1, headerEnd)
  local header = headers[headerBytes] or decodeHeader(headerBytes)
  if not header then return nil end
  headers[headerBytes] = header
  if header.format == 1 then return Format1.decode(header, bytes, headerEnd + 1) end
  return hasFormat2 and Format2.decode(header, bytes, headerEnd + 3) -- after the two bytes of compactAt
end

-- load starts a record with the given header if the key does not exist.
local function load(key, header)
  if records[key] == nil then
    local value = read(key)
    if value then
      records[key] = decode(value) or false
    else
      records[key] = (header.format == 1 and Format1 or Format2).start(header)
    end
  end
  return records[key]
end
