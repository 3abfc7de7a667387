-- core/internal/store/usage.go has the same methods in the same order, and explains a log.
--
-- A record is what one key holds. Its log has the entries 0 to self.size, which
-- Format1 and Format2 each keep in their own way. Both have these methods:
--
--   decode, start      make the record of a stored key, or of an unused one
--   timeAt, totalsAt   read an entry
--   count              add a send
--   uncountEntry       take a send out of an entry
--   keep               leave only the given entries; compactionIsDue says when
--   log                all the sends that the key is judged by
--   report             add the key to an answer
--   save               write the key
--
-- Methods are quicker to define than local functions that call each other, and the
-- script defines them on every run.

local Record = {}
Record.__index = Record
local Format1, Format2 = setmetatable({}, Record), setmetatable({}, Record)
Format1.__index, Format2.__index = Format1, Format2

-- On a cluster the main key's server has its own clock. A send must be found again by
-- that server's time, so here it counts no earlier.
local countAt = max(now, sentUntil or now)
local countAtBytes = pack48(countAt)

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
    if i < start then return nil end -- the totals are damaged, and the loop might never end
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
