-- For wrk with one thread: cycles through ready-made requests and prints the outcome as a line of JSON.
-- The argument is a file of requests, each after a line that gives its length.

local requests, sent, worker = {}, 0, nil
statuses = {} -- global, so that done() can fetch it from the thread

function setup(thread)
  worker = thread
end

function init(args)
  local file = assert(io.open(args[1], "rb"))
  for length in file:lines() do
    requests[#requests + 1] = file:read(tonumber(length))
  end
  file:close()
end

function request()
  sent = sent + 1
  return requests[sent % #requests + 1]
end

function response(status)
  statuses[status] = (statuses[status] or 0) + 1
end

function done(summary, latency)
  local counts = {}
  for status, count in pairs(worker:get("statuses")) do
    counts[#counts + 1] = string.format('"%d":%d', status, count)
  end
  local errors = summary.errors
  print(string.format(
    '{"seconds":%f,"statuses":{%s},"socket_errors":%d,"p50_ms":%f,"p99_ms":%f}',
    summary.duration / 1e6, table.concat(counts, ","),
    errors.connect + errors.read + errors.write + errors.timeout,
    latency:percentile(50) / 1e3, latency:percentile(99) / 1e3
  ))
end
