-- Token buckets for one model, shared by every worker. A level may go below zero: those are
-- calls that have been told to start within the next second.
local METERS = {'requests', 'input_tokens', 'output_tokens'}
local LONGEST_WAIT = 1
local LONGEST_COOL_DOWN = 60

local given = cjson.decode(ARGV[1])
local clock = redis.call('TIME')
local now = clock[1] + clock[2] / 1e6
local stored = redis.call('GET', KEYS[1])
local state = stored and cjson.decode(stored) or {at = now, cool_until = 0, totals = {0, 0, 0}, buckets = {}}

-- A provider's bucket holds a minute's worth. A user's holds a second's, so that no minute passes it.
local buckets = {}
local function open(name, meter, per_minute, capacity)
  local bucket = state.buckets[name] or {level = capacity}
  bucket.meter, bucket.rate, bucket.capacity = meter, per_minute / 60, capacity
  state.buckets[name], buckets[name] = bucket, bucket
  return bucket
end
for name, bucket in pairs(state.buckets) do
  bucket.level = math.min(bucket.capacity, bucket.level + bucket.rate * math.max(0, now - state.at))
  if name == METERS[bucket.meter] then buckets[name] = bucket end
end
state.at = now
for meter, name in ipairs(METERS) do
  local limit = given.limits[name]
  if limit then open(name .. limit, meter, limit, limit / 60) end
end

local function charge(amounts)
  for meter = 1, 3 do state.totals[meter] = state.totals[meter] + amounts[meter] end
  for _, bucket in pairs(buckets) do
    bucket.level = math.min(bucket.capacity, bucket.level - amounts[bucket.meter])
  end
end

for _, report in ipairs(given.reports) do
  local ticket, used = report.ticket, report.used
  for meter, name in ipairs(METERS) do
    local allowance = report.allowances[name]
    if allowance and allowance.per_minute > 0 then
      -- The header is as old as the call. Bring it up to date, and keep a second's worth in hand.
      local bucket = open(name, meter, allowance.per_minute, allowance.per_minute * 59 / 60)
      local since = state.totals[meter] - ticket.totals[meter]
      local level = allowance.remaining + bucket.rate * (now - ticket.start - 1) - since
      bucket.level = math.min(bucket.level, level + used[meter] - ticket.amounts[meter])
    end
  end
  charge({used[1] - ticket.amounts[1], used[2] - ticket.amounts[2], used[3] - ticket.amounts[3]})
  if used[3] > 0 then state.output = 0.9 * (state.output or used[3]) + 0.1 * used[3] end
  if report.cool_down > 0 then
    state.cool_until = math.max(state.cool_until, now + math.min(report.cool_down, LONGEST_COOL_DOWN))
  end
end

local tickets = {}
for index, wanted in ipairs(given.wanted) do
  local amounts = {1, wanted.input, math.min(wanted.max_output, state.output or 1000)}
  local wait = math.max(0, state.cool_until - now)
  for _, bucket in pairs(buckets) do
    local needed = math.min(amounts[bucket.meter], bucket.capacity)
    wait = math.max(wait, (needed - bucket.level) / bucket.rate)
  end
  local granted = wait <= LONGEST_WAIT
  if granted then charge(amounts) end
  tickets[index] = {
    granted = granted, wait = wait, start = now + wait, amounts = amounts, totals = {unpack(state.totals)},
  }
end

-- Limits are forgotten after a quiet spell, since accounts and keys change.
redis.call('SET', KEYS[1], cjson.encode(state), 'EX', 300)
return cjson.encode(tickets)
