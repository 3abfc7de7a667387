-- core/internal/store/record.go has the same methods in the same order. self.counter
-- is the key's counter.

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
