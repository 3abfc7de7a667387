-- The entry point: one action for a batch of requests on the same terms.
--
-- KEYS   each request's keys, one request after another
-- ARGV   action, time (0 for the server's), first send ID and, to take or peek,
--        the day's start and end, the counters as JSON and each request's links
-- reply  the server's time in microseconds, then an answer per request. There
--        are no answers if that time is outside the day.

local DAMAGED, GRACE = '!', 60000
local action, given, firstID = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local reply = { '0' }

if action ~= 'take' and action ~= 'peek' then
  local release = ({ remove = remove, uncount = uncount, verify = verify })[action]
  for i, key in ipairs(KEYS) do
    reply[i + 1] = ''
    if action == 'delete' then
      redis.call('DEL', key)
    elseif release and not load(key) then
      reply[i + 1] = DAMAGED
    elseif release then
      reply[i + 1] = release(load(key), given, firstID) or ''
      if load(key).changed then redis.call('SET', key, encode(load(key)), 'XX', 'KEEPTTL') end
    end
  end
  return reply
end

now, dayStart, dayEnd = given, tonumber(ARGV[4]), tonumber(ARGV[5])
if given == 0 then
  local clock = redis.call('TIME')
  local micros = tonumber(clock[1]) * 1000000 + tonumber(clock[2])
  now, reply[1] = floor(micros / 1000), string.format('%.0f', micros)
  if now < dayStart or now >= dayEnd then return reply end
end

local counters, taking = cjson.decode(ARGV[6]), action == 'take'
local grace = given == 0 and 0 or GRACE -- expiry runs on the server's clock, which another may trail

-- Most requests are a number's first, and all of those come out the same.
local firstValue, firstTTL, firstAnswer
if taking and #counters == 1 and not ARGV[7] then
  local record = blank()
  firstAnswer = judge(counters, { record }, true, firstID, '')
  firstValue, firstTTL = encode(record), string.format('%.0f', lifetime(record) + grace)
end

for request = 1, #KEYS / #counters do
  if firstValue and not records[KEYS[request]] and redis.call('SET', KEYS[request], firstValue, 'NX', 'PX', firstTTL) then
    reply[request + 1] = firstAnswer
  else
    local held, sound = {}, true
    for i = 1, #counters do
      held[i] = load(KEYS[(request - 1) * #counters + i])
      sound = sound and held[i]
    end
    reply[request + 1] = sound and judge(counters, held, taking, firstID + request - 1, ARGV[6 + request] or '') or DAMAGED
  end
end

for key, record in pairs(records) do
  if record and record.changed then
    local ttl = max(lifetime(record) + grace, record.stored and redis.call('PTTL', key) or 0)
    redis.call('SET', key, encode(record), 'PX', string.format('%.0f', ttl))
  end
end
return reply
