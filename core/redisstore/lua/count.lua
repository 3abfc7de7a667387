-- core/internal/store/record.go has the same methods in the same order.
--
-- self.counter is the key's counter, and self.added is how many sends this run has
-- allowed and not yet put in the log.

-- A send is never counted before the time that its main key gave it.
local countAt = max(now, sentUntil or now)
local countAtBytes = pack48(countAt)

function Record:widen()
  local header, counter = self.header, self.counter
  if counter.window > header.window or counter.daily and not header.daily then
    local window, daily = max(header.window, counter.window), header.daily or counter.daily
    self.header, self.changedFrom = newHeader(header.format, window, daily, header.lockedUntil, header.lockedBy), 0
  end
end

function Record:mergeable(before, i, nextAt)
  local sends, earned = self:between(before, i)
  if sends + earned == 0 then return true end
  if sends > 0 and self:between(i, self.size) + self.added < self.counter.exact then return false end
  local held, heldEarned = self:between(0, self.size)
  if held + heldEarned + self.added <= EXACT_MAX then return false end
  local from = self:timeAt(before)
  if from < dayStart and nextAt >= dayStart then return false end

  for _, window in ipairs(self.counter.windows) do
    if nextAt > cutoff(window) then
      return from >= cutoff(window) and (nextAt - from) * MERGE_SLICES <= window
    end
  end
  return (nextAt - from) * MERGE_SLICES <= max(self.header.window, self.header.daily and dayEnd - dayStart or 0)
end

function Record:horizon()
  local horizon = cutoff(self.header.window) - grace
  if not self.header.daily then return horizon end
  -- Just after midnight, an instance whose clock trails needs all of yesterday.
  return now - grace < dayStart and -math.huge or min(horizon, cutoff(MIDNIGHT))
end

function Record:compact()
  local expired = self:firstAfter(self:horizon()) - 1
  self.position, self.size = self.position + expired * ENTRY_SIZE, self.size - expired

  local kept, sends, before = { self:entryBytes(0, 0) }, self.sends and {}, 0
  for i = 1, self.size do
    if i == self.size or not self:mergeable(before, i, self:timeAt(i + 1)) then
      if sends and self:between(before, i) == 1 then sends[#kept] = self.sends[expired + i] end
      kept[#kept + 1], before = self:entryBytes(i, i), i
    end
  end
  self.bytes, self.position, self.size, self.sends = table.concat(kept), 1, #kept - 1, sends
  self.changedFrom, self.compactedTo = 0, #kept
end

-- count puts the added sends in the log. In format 1 each has an entry of its own, for its ID.
function Record:count()
  if self.added == 0 then return end
  local last = self.size
  if sentFrom and self:timeAt(0) > logStart then
    self:replaceFrom(0, pack48(logStart) .. sub(self:entryBytes(0, last), 7))
  end
  local lastAt, sends, earned = self:timeAt(last), self:totalsAt(last)
  local joinsLast = last > 0 and self.header.format == 2 and (lastAt >= countAt or self:mergeable(last - 1, last, countAt))
  local time = lastAt > countAt and pack48(lastAt) or countAtBytes
  self:replaceFrom(joinsLast and last or last + 1, time .. pack32(sends + self.added) .. pack32(earned))
  self.added = 0
end

-- Format 1 is written whole anyway, and has no place for compactAt.
function Record:compactionIsDue()
  if self.header.format == 2 then return self.size + 1 >= MIN_COMPACT and self.size + 1 >= self:compactAt() end
  return self.size > EXACT_MAX or self.size > 0 and self:timeAt(1) <= self:horizon()
end
