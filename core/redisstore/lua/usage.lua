-- core/internal/store/usage.go has the same methods in the same order, and explains a log.
--
-- A record is what one key holds. Its log has the entries 0 to self.size, which
-- format1.lua and format2.lua read with timeAt and totalsAt.
--
-- Methods are quicker to define than local functions that call each other, and the
-- script defines them on every run.

local Record = {}
Record.__index = Record

local function cutoff(per)
  return per == MIDNIGHT and dayStart - 1 or now - per
end

local function ending(start, length)
  return length == MIDNIGHT and dayEnd or start + length
end

function Record:firstAfter(time)
  local low, high = 1, self.size + 1
  while low < high do
    local middle = floor((low + high) / 2)
    if self:timeAt(middle) > time then high = middle else low = middle + 1 end
  end
  return low
end

-- Stored totals wrap around at 2^32.
function Record:between(from, to)
  if from == to then return 0, 0 end
  local sendsBefore, earnedBefore = self:totalsAt(from)
  local sends, earned = self:totalsAt(to)
  return (sends - sendsBefore) % 2 ^ 32, (earned - earnedBefore) % 2 ^ 32
end

function Record:nthNewest(n)
  local low, high = 1, self.size
  while low < high do
    local middle = floor((low + high) / 2)
    if self:between(middle, self.size) < n then high = middle else low = middle + 1 end
  end
  return low
end

function Record:tally(limit, i)
  local sends, earned = self:between(i - 1, self.size)
  return sends, limit.max + (limit.earn and floor(earned * limit.earn / EARN_UNIT) or 0)
end

function Record:lastFull(limit, start)
  local inWindow, needed = self:tally(limit, start), limit.max
  while needed <= inWindow do
    local i = self:nthNewest(needed)
    local used, allowed = self:tally(limit, i)
    if used >= allowed then return i end
    needed = allowed
  end
end

-- usage returns the fields of a store.Usage: used, max, freesIn and fullIn.
function Record:usage(limit)
  local start = self:firstAfter(cutoff(limit.per))
  local used, allowed = self:tally(limit, start)
  if used == 0 then return 0, allowed, 0, 0 end
  local function expiresIn(i) return ending(self:timeAt(i), limit.per) - now end

  local last = self:lastFull(limit, start)
  if not last or used < allowed and limit.per == MIDNIGHT then
    return used, allowed, expiresIn(self:nthNewest(used)), 0
  end
  local i, fullIn, usedThen, allowedThen = start, 0, used, allowed
  while usedThen < allowedThen do
    fullIn, i = expiresIn(i), i + 1
    usedThen, allowedThen = self:tally(limit, i)
  end
  return used, allowed, expiresIn(last), fullIn
end
