-- Where one key stands. From isFull on, core/internal/store/judge.go has the same
-- functions in the same order. Only report is elsewhere, since it differs by format.

-- roomIn is at least how many more sends a limit allows, and is exact if it is not
-- positive. Mostly the whole log holds too few sends to need a search.
function Record:roomIn(limit, sendsHeld)
  if sendsHeld < limit.max then return limit.max - sendsHeld end
  local used, allowed = self:tally(limit, self:firstAfter(cutoff(limit.per)))
  return allowed - used
end

function Record:isFull(limit)
  local log = self:log()
  return log:roomIn(limit, (log:between(0, log.size))) <= 0
end

-- refuses keeps the least room in self.room, which is false until then. So a budget
-- that all requests share is looked at once per run.
function Record:refuses()
  if not self.room then
    local log, limits, least = self:log(), self.counter.limits, math.huge
    local sendsHeld = log:between(0, log.size)
    for i = 1, #limits do least = min(least, log:roomIn(limits[i], sendsHeld)) end
    self.room = least
  end
  return self.room <= 0 or self.header.lockedUntil > now
end

-- useRoom follows a send. The room was only a lower bound, so when it runs out,
-- refuses must look again.
function Record:useRoom()
  self.room = self.room - 1
  if self.room <= 0 then self.room = false end
end

-- affectsHint reports whether take must report the key: see store.Result.
function Record:affectsHint()
  if self.counter.own or self:refuses() then return true end
  local log = self.counter.earnsFrom and self:log()
  return log and log:between(0, log.size) >= self.counter.earnsFrom
end

-- judge reports whether the records from the given one on allow a send.
local function judge(held, from)
  for i = from, #held do
    if held[i]:refuses() then return false end
  end
  return true
end

local function fullWithoutLockout(held, scope)
  for _, record in ipairs(held) do
    for _, limit in ipairs(record.counter.limits) do
      if record.counter.scope == scope and not limit.lockout and record:isFull(limit) then return true end
    end
  end
  return false
end

-- startLock reports whether it locked the key.
function Record:startLock(held)
  if self.header.lockedUntil > now then return false end
  for _, limit in ipairs(self.counter.limits) do
    if limit.lockout and self:isFull(limit) and not fullWithoutLockout(held, self.counter.scope) then
      local _, _, freesIn = self:log():usage(limit)
      local ends = max(now + freesIn, ending(now, limit.lockout))
      if ends > self.header.lockedUntil then self:setLock(ends, limit.name) end
    end
  end
  return self.header.lockedUntil > now
end

-- refuse starts locks on the number's own keys or, if those allow, on the others.
local function refuse(held)
  local answer, ownRefused = { REFUSED }, false
  for _, record in ipairs(held) do -- the number's own come first
    local own, refused = record.counter.own, record:refuses()
    local lockStarted = false
    if refused and (own or not ownRefused) then lockStarted = record:startLock(held) end
    ownRefused = ownRefused or own and refused
    record:widen()
    if record:affectsHint() then record:report(answer, lockStarted and 1 or 0) end
  end
  return answer
end
