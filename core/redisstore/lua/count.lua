-- core/internal/store/record.go has the same methods in the same order. self.counter
-- is the key's counter.

-- On a cluster the main key's server has its own clock. A send must be found again by
-- that server's time, so here it counts no earlier, in a log that starts before it.
local countAt, logStart = max(now, sentUntil or now), min(now, sentFrom or now) - 1
local countAtBytes, emptyLog = pack48(countAt), nil

local function start(counter)
  counter.header = counter.header or newHeader(counter.format, counter.window, counter.daily, 0, '')
  if counter.format == 1 then return decode1(counter.header, '', 1) end
  emptyLog = emptyLog or pack48(logStart) .. '\0\0\0\0\0\0\0\0'
  return decode2(counter.header, emptyLog, 1)
end

function Record:widen()
  local header, counter = self.header, self.counter
  if counter.window > header.window or counter.daily and not header.daily then
    local window, daily = max(header.window, counter.window), header.daily or counter.daily
    self.header, self.changedFrom = newHeader(header.format, window, daily, header.lockedUntil, header.lockedBy), 0
  end
end

function Record:mergeable(before, i, nextAt, added)
  local sends, earned = self:between(before, i)
  if sends + earned == 0 then return true end
  if sends > 0 and self:between(i, self.size) + added < self.counter.exact then return false end
  local held, heldEarned = self:between(0, self.size)
  if held + heldEarned + added <= EXACT_MAX then return false end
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
  local kept = { self:firstAfter(self:horizon()) - 1 }
  for i = kept[1] + 1, self.size do
    if i == self.size or not self:mergeable(kept[#kept], i, self:timeAt(i + 1), 0) then kept[#kept + 1] = i end
  end
  self:keep(kept)
end

function Format1:count(id, links)
  local time = self.size > 0 and self:timeAt(self.size) > countAt and sub(self.entries[self.size], 1, 6) or countAtBytes
  self:append(time .. char(#links / LINK_SIZE) .. pack32(id) .. links)
end

-- Format 1 is written whole anyway, so it is compacted as soon as that can help.
function Format1:compactionIsDue()
  return self.size > EXACT_MAX or self.size > 0 and self:timeAt(1) <= self:horizon()
end

-- In format 2 all the sends of a run become one entry, when addSends is next called.
function Format2:count()
  self.added = self.added + 1
end

function Format2:addSends()
  local last = self.size
  if sentFrom and self:timeAt(0) > logStart then
    self:replaceFrom(0, pack48(logStart) .. sub(self:entryBytes(0, last), 7))
  end
  local lastAt, sends, earned = self:timeAt(last), self:totalsAt(last)
  local joinsLast = last > 0 and (lastAt >= countAt or self:mergeable(last - 1, last, countAt, self.added))
  local time = lastAt > countAt and pack48(lastAt) or countAtBytes
  self:replaceFrom(joinsLast and last or last + 1, time .. pack32(sends + self.added) .. pack32(earned))
  self.added = 0
end

function Format2:compactionIsDue()
  return self.size + 1 >= MIN_COMPACT and self.size + 1 >= self:compactAt()
end
