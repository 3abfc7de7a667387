-- Answers the requests that the short cut has left, then writes what they changed.

local function fetchFormat2Keys()
  local keys, k = {}, routingKeys + 1
  for _ = 1, requests do
    for i = 1, #counters do
      for _ = 1, counters[i].oldKey and 2 or 1 do
        local key = KEYS[k]
        if counters[i].format == 2 and values[key] == nil then keys[#keys + 1], values[key] = key, false end
        k = k + 1
      end
    end
  end
  fetch(keys)
end

local function answer(request)
  local firstKey, argument = routingKeys + (request - 1) * keysPerRequest + 1, ARGV[RUN_ARGUMENTS + request] or ''
  local key = KEYS[firstKey]

  if action == 'take' or action == 'peek' then
    local held = loadRequest(firstKey)
    if not held then return DAMAGED end
    if action == 'peek' then return peek(held) end
    return take(held, request, argument)
  elseif action == 'read' then
    return { read(key) or '' }
  elseif action == 'delete' then
    call('DEL', key)
    return NOTHING
  end

  local record = load(key, 1)
  if not record then return DAMAGED end
  if action == 'verify' then return verify(record, keysPerRequest > 1 and load(KEYS[firstKey + 1], 1)) end

  local at, id = unpack48(byte(argument, 1, 6)), unpack32(byte(argument, 7, 10))
  if action == 'remove' then
    return remove(record, at, id)
  elseif action == 'undo' then
    undo(record, at, id)
  elseif action == 'uncount' then
    uncount(record, at, 0)
  elseif action == 'earn' then
    uncount(record, at, 1)
  end
  return NOTHING
end

fetchFormat2Keys()
for request = 1, requests do
  reply[1 + request] = reply[1 + request] or answer(request)
end
saveAll()
return reply
