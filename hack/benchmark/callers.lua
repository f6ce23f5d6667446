-- wrk script: each connection fetches a delta at a fixed interval, and sends back its cookie.
-- wrk has no per-connection state, but connections run round-robin, so a FIFO queue stores cookies.
-- Arguments: the interval in milliseconds, the connection count, and the warm-up in seconds.
local cookies, queue_head, queue_tail = {}, 0, 0
local interval_ms, unstarted_count, cookieless_count, measurement_start_time
response_count, total_bytes, failure_count = 0, 0, 0

local threads = {}

function setup(thread)
  threads[#threads + 1] = thread
end

function init(arguments)
  interval_ms, unstarted_count = tonumber(arguments[1]), tonumber(arguments[2])
  cookieless_count = unstarted_count
  measurement_start_time = os.time() + tonumber(arguments[3])
end

function delay()
  unstarted_count = unstarted_count - 1
  return unstarted_count >= 0 and math.random(interval_ms) or interval_ms
end

function request()
  wrk.headers.Cookie = nil
  cookieless_count = cookieless_count - 1
  if cookieless_count < 0 and queue_head < queue_tail then
    queue_head = queue_head + 1
    wrk.headers.Cookie, cookies[queue_head] = cookies[queue_head], nil
  end
  return wrk.format("GET", "/eureka/apps/delta")
end

function response(status, headers, body)
  if headers["Set-Cookie"] then
    queue_tail = queue_tail + 1
    cookies[queue_tail] = headers["Set-Cookie"]:match("^[^;]*")
  end
  if os.time() < measurement_start_time then return end
  if status ~= 200 then failure_count = failure_count + 1 end
  response_count, total_bytes = response_count + 1, total_bytes + #body + 19
  for name, value in pairs(headers) do total_bytes = total_bytes + #name + #value + 4 end
end

-- Socket errors are not counted: a server may close a connection that idles before its first request.
function done()
  print(threads[1]:get("response_count"), threads[1]:get("total_bytes"),
        threads[1]:get("failure_count"))
end
