-- Answers the requests that first.lua has left, then writes what they changed.

local UNUSED = newHeader(1, 0, false, 0, '')

local function answer(request)
  local k, argument = routingKeys + (request - 1) * keysPerRequest + 1, arguments[RUN_ARGUMENTS + request]
  if action == 'take' then
    return take(k, request, argument)
  elseif action == 'peek' then
    return peek(k)
  elseif action == 'read' then
    return { read(keys[k]) or '' }
  elseif action == 'delete' then
    call('DEL', keys[k])
    return NOTHING
  end

  local record = load(keys[k], UNUSED)
  if not record then
    return DAMAGED
  elseif action == 'verify' then
    return verify(record, keysPerRequest > 1 and load(keys[k + 1], UNUSED))
  elseif action == 'remove' then
    return remove(record, argument)
  elseif action == 'undo' then
    undo(record, argument)
  elseif action == 'uncount' then
    uncount(record, unpack48(argument, 1), 0)
  elseif action == 'earn' then
    uncount(record, unpack48(argument, 1), 1)
  end
  return NOTHING
end

prepareCounters()
for request = 1, requests do
  reply[1 + request] = reply[1 + request] or answer(request)
end
saveAll()
return reply
