-- Answers the requests that are left, then writes what they changed.

local DAMAGED = '!'
local counters = countersJSON ~= '' and cjson.decode(countersJSON)
local width = counters and #counters or 1
local release = ({ remove = remove, uncount = uncount, undo = undo, verify = verify })[action]

local function answer(request)
  local note, id, held = ARGV[NOTES + request] or '', firstID + request - 1, {}
  if noted then
    now, id, note = number(byte(note, 1, 6)), number(0, 0, byte(note, 7, 10)), ''
  end
  for i = 1, width do
    held[i] = load(KEYS[(request - 1) * width + i])
    if not held[i] then return DAMAGED end
  end
  if release then return release(held[1], now, id) or '' end
  return judge(counters, held, id, note)
end

for request = 1, #KEYS / width do
  if action == 'delete' then redis.call('DEL', KEYS[request]) end
  reply[request + 1] = reply[request + 1] or (counters or release) and answer(request) or ''
end

for key, record in pairs(records) do
  if record and record.changed and not record.entries[1] and record.lockedUntil <= now then
    redis.call('DEL', key) -- or a refused bot would leave a key for each number
  elseif record and record.changed and release then
    redis.call('SET', key, encode(record), 'XX', 'KEEPTTL')
  elseif record and record.changed then
    local ttl = max(lifetime(record) + grace, record.stored and redis.call('PTTL', key) or 0)
    redis.call('SET', key, encode(record), 'PX', string.format('%.0f', ttl))
  end
end
return reply
