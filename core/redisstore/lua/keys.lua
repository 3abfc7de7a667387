-- A key is read once and written once, however many requests of the run it serves.

local values = {} -- by key; false for a key that does not exist
local records = {} -- by key; false for a damaged key

-- fetch reads many keys in one call.
local function fetch(keys)
  if not keys[1] then return end
  for i, value in ipairs(call('MGET', unpack(keys))) do values[keys[i]] = value end
end

local function read(key)
  if values[key] ~= nil then return values[key] end
  local value = redis.pcall('GET', key)
  if type(value) ~= 'table' then return value end
  if string.find(value.err, 'WRONGTYPE') then return 'of another type' end
  error(value.err)
end

-- load starts a record in the given format if the key does not exist.
local function load(key, format)
  if records[key] == nil then
    local value = read(key)
    records[key] = not value and start(format) or value and decode(value) or false
  end
  return records[key]
end

-- Redis may turn a number into text such as 1e+8, which it then refuses.
local function text(n)
  return string.format('%.0f', n)
end

local function lifetime(record)
  return max(1, expiry(record) - now) + grace
end

local function save1(key, record)
  if action ~= 'take' then
    call('SET', key, encode(record), 'XX', 'KEEPTTL')
    return
  end
  local ttl = max(lifetime(record), record.stored and call('PTTL', key) or 0)
  call('SET', key, encode(record), 'PX', text(ttl))
end

-- save2 writes only the changed entries if it can, which keeps replication small.
local function save2(key, record)
  if record.rewrite or not record.stored then
    call('SET', key, encode(record), 'PX', text(lifetime(record)))
    return
  end
  local offset = record.log.position - 1 + record.changedFrom * ENTRY_SIZE
  call('SETRANGE', key, text(offset), encodeLog2(record.log, record.changedFrom))
  if action == 'take' then call('PEXPIRE', key, text(lifetime(record))) end
end

local function save(key, record)
  if empty(record) then
    call('DEL', key) -- or a refused bot would leave a key for each number
    return
  end
  local due = record.format == 1 and 2 or max(MIN_COMPACT, record.compactAt - 1)
  if record.counter and record.log.size >= due then compact(record, record.counter) end
  if record.format == 1 then save1(key, record) else save2(key, record) end
end

local function saveAll()
  for key, record in pairs(records) do
    if record and (record.rewrite or record.changedFrom) then save(key, record) end
  end
end
