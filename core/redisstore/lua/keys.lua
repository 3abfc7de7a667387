-- A key is read once and written once, however many requests of the run it serves.

local fetched = {} -- values that were read ahead, by key; false for a key that does not exist
local records = {} -- by key; false for a damaged key

local function read(key)
  if fetched[key] ~= nil then return fetched[key] end
  local value = redis.pcall('GET', key)
  if type(value) ~= 'table' then return value end
  if string.find(value.err, 'WRONGTYPE') then return DAMAGED end
  error(value.err)
end

-- load starts a record with the given header if the key does not exist.
local function load(key, header)
  if records[key] ~= nil then return records[key] end
  local value, record = read(key), nil
  if value then
    record = decode(value) or false
  else
    record = newRecord(header, emptyLog, 1)
    if header.format == 1 then record.sends = {} end
  end
  records[key] = record
  return record
end

function Record:save1(key)
  -- An instance in another zone may have set a later midnight.
  if action ~= 'take' or self.stored and call('PTTL', key) > tonumber(self:lifetime()) then
    call('SET', key, self:encode1(), 'XX', 'KEEPTTL')
  else
    call('SET', key, self:encode1(), 'PX', self:lifetime())
  end
end

-- save2 writes only the changed entries if it can, which keeps replication small.
function Record:save2(key)
  local rebuilt = self.position == 1
  if rebuilt or self.changedFrom == 0 then
    call('SET', key, self:encode2(), 'PX', self:lifetime())
    return
  end
  local offset = self.position - 1 + self.changedFrom * ENTRY_SIZE
  call('SETRANGE', key, text(offset), sub(self.bytes, offset + 1))
  if action == 'take' then call('PEXPIRE', key, self:lifetime()) end
end

function Record:save(key)
  if self.header.format == 1 then self:save1(key) else self:save2(key) end
end
