-- A key is read once and written once, however many requests of the run it serves.

local fetched = {} -- values by key; false for a key that does not exist
local records = {} -- by key; false for a damaged key

-- fetch reads the keys at the given offsets of every request, in one call.
local function fetch(offsets)
  local wanted = {}
  for _, offset in ipairs(offsets) do
    for k = routingKeys + 1 + offset, #keys, keysPerRequest do
      local key = keys[k]
      if fetched[key] == nil then wanted[#wanted + 1], fetched[key] = key, false end
    end
  end
  local values = wanted[1] and call('MGET', unpack(wanted))
  for i = 1, #wanted do fetched[wanted[i]] = values[i] end
end

local function read(key)
  if fetched[key] ~= nil then return fetched[key] end
  local value = redis.pcall('GET', key)
  if type(value) ~= 'table' then return value end
  if string.find(value.err, 'WRONGTYPE') then return DAMAGED end
  error(value.err)
end

-- load starts a record with the given header if the key does not exist.
local function load(key, header)
  local record = records[key]
  if record == nil then
    local value = read(key)
    record = not value and start(header) or value and decode(value) or false
    records[key] = record
  end
  return record
end

-- lifetime remembers the usual answer, which is the same for all keys with this header.
local function lifetime(record)
  local header, newest = record.header, timeAt(record, record.size)
  if header.lifetimeFor ~= newest then
    header.lifetimeFor, header.lifetime = newest, text(max(1, expiry(header, newest) - now) + grace)
  end
  return header.lifetime
end

local function save1(key, record)
  if record.counter and (record.size > EXACT_MAX or timeAt(record, 1) <= horizon(record.header)) then
    compact(record, record.counter)
  end
  if action ~= 'take' then
    call('SET', key, encode1(record), 'XX', 'KEEPTTL')
  elseif record.stored and call('PTTL', key) > tonumber(lifetime(record)) then
    call('SET', key, encode1(record), 'KEEPTTL') -- an instance in another zone has a later midnight
  else
    call('SET', key, encode1(record), 'PX', lifetime(record))
  end
end

-- save2 writes only the changed entries if it can, which keeps replication small.
local function save2(key, record)
  if record.counter and record.size + 1 >= MIN_COMPACT and record.size + 1 >= compactAt(record) then
    compact(record, record.counter)
  end
  local isNew = record.position == 1
  if isNew or record.changedFrom == 0 then
    call('SET', key, encode2(record), 'PX', lifetime(record))
    return
  end
  local offset = record.position - 1 + record.changedFrom * ENTRY_SIZE
  call('SETRANGE', key, text(offset), sub(record.bytes, offset + 1))
  if record.counter then call('PEXPIRE', key, lifetime(record)) end
end

local function saveAll()
  for key, record in pairs(records) do
    if record then count(record) end
    if record and record.changedFrom then
      if not record.counter and empty(record) then
        call('DEL', key) -- or a refused bot would leave a key for each number
      elseif record.header.format == 1 then
        save1(key, record)
      else
        save2(key, record)
      end
    end
  end
end
