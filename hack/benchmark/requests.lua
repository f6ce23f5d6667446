-- wrk script: sends the requests in a file (argument 1) round-robin, from an offset (argument 2).
-- Each line has a method, a path, an optional body, and an optional tab-separated cookie.
local requests, sent_count = {}, 0

function init(arguments)
  sent_count = tonumber(arguments[2])
  for line in io.lines(arguments[1]) do
    local method, path, body, cookie = line:match("^(%S+) (%S+) ?([^\t]*)\t?(.*)$")
    wrk.headers.Cookie = cookie ~= "" and cookie or nil
    requests[#requests + 1] = wrk.format(method, path, wrk.headers, body)
  end
end

function request()
  sent_count = sent_count + 1
  return requests[(sent_count - 1) % #requests + 1]
end

function done(summary)
  local errors = summary.errors
  print(summary.requests, summary.duration / 1e6, summary.bytes,
        errors.connect + errors.read + errors.write + errors.status)
end
