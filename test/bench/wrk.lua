-- Plays a pool of requests in a circle, and counts the replies by outcome.
-- wrk.py runs it, on one thread, and reads the last line of its output.
--
-- luacheck: std luajit, globals wrk setup init delay request response done
-- luacheck: globals sent outcomes examples

local ffi = require("ffi")

ffi.cdef([[
  typedef struct { long seconds, nanoseconds; } timespec;
  int clock_gettime(int clock, timespec *time);
  int getpid(void);
  int kill(int pid, int signal);
]])
local CLOCK_MONOTONIC = 1
local SIGINT = 2

-- done() runs in another interpreter, which can reach only globals.
sent, outcomes, examples = 0, {}, {}

local pool, first, least_bytes, limit = {}, 0, 0, 0
local received, rehearsed = 0, false

local function milliseconds()
  local time = ffi.new("timespec")
  ffi.C.clock_gettime(CLOCK_MONOTONIC, time)
  return tonumber(time.seconds) * 1e3 + tonumber(time.nanoseconds) / 1e6
end

-- Requests keep to a timetable, so a late one does not lower the rate.
local function pace(rate)
  local due
  return function()
    local now = milliseconds()
    due = (due or now) + 1000 / rate
    return math.max(0, due - now)
  end
end

function init(arguments)
  collectgarbage("stop")
  local file = assert(io.open(arguments[1], "rb"))
  for length in file:lines() do
    pool[#pool + 1] = file:read(tonumber(length))
  end
  file:close()
  collectgarbage("restart")
  collectgarbage() -- now, not while the clock runs

  first, least_bytes = tonumber(arguments[2]), tonumber(arguments[3])
  limit = tonumber(arguments[4])
  local rate = tonumber(arguments[5])
  if rate > 0 then
    delay = pace(rate)
  end
  if arguments[6] == "totals" then
    response = nil
  end
end

function request()
  local text = pool[(first + sent) % #pool + 1]
  -- wrk checks the script with a first call, whose request it never sends.
  if rehearsed then
    sent = sent + 1
  end
  rehearsed = true
  return text
end

-- A batch has status 200 even if it did only a part of its work.
local function left_unprocessed(body)
  local place = body:find('"Unprocessed', 1, true)
  return place and body:find('^"Unprocessed%a+"%s*:%s*{%s*"', place)
end

local function outcome_of(status, body)
  if status == 200 then
    if left_unprocessed(body) then
      return "Unprocessed"
    end
    return #body >= least_bytes and "OK" or "TooShort"
  end
  return status == 400 and body:match('"__type"%s*:%s*"[^"]-(%w+)"') or "Status" .. status
end

function response(status, _, body)
  local outcome = outcome_of(status, body)
  if not outcomes[outcome] then
    outcomes[outcome], examples[outcome] = 0, body:sub(1, 300)
  end
  outcomes[outcome] = outcomes[outcome] + 1

  received = received + 1
  if received == limit then
    ffi.C.kill(ffi.C.getpid(), SIGINT) -- the only way to end wrk early
  end
end

local only_thread

function setup(thread)
  only_thread = thread
end

function done(summary, latency)
  local ended = milliseconds()
  local counts = {}
  for outcome, count in pairs(only_thread:get("outcomes")) do
    counts[#counts + 1] = string.format('"%s": %d', outcome, count)
    if outcome ~= "OK" then
      print(outcome .. ": " .. only_thread:get("examples")[outcome])
    end
  end
  local errors = summary.errors
  print(string.format(
    '{"sent": %d, "replies": %d, "refused": %d, "bytes": %d, "outcomes": {%s}, '
      .. '"lost": %d, "duration": %d, "p50": %d, "p99": %d, "ended": %.3f}',
    only_thread:get("sent"),
    summary.requests,
    errors.status,
    summary.bytes,
    table.concat(counts, ", "),
    errors.connect + errors.read + errors.write + errors.timeout,
    summary.duration,
    latency:percentile(50),
    latency:percentile(99),
    ended
  ))
end
