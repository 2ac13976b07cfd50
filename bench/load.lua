-- wrk script. Arguments: a file of requests, each a line of `key<TAB>path<TAB>body`, sent in turn, where a body may
-- hold a %d for a counter; the most replies to take; then every string that a reply must hold.
local thread
function setup(only) thread = only end

function init(args)
  requests, most, wanted = {}, tonumber(args[2]), { unpack(args, 3) }
  for line in io.lines(args[1]) do requests[#requests + 1] = { line:match("(.-)\t(.-)\t(.*)") } end
  sent, good, bad, first_bad = -1, 0, 0, "" -- wrk calls request() once just to check it
end

function request()
  sent = sent + 1
  local key, path, body = unpack(requests[sent % #requests + 1])
  wrk.headers.Authorization = key ~= "" and "Bearer " .. key or nil
  return wrk.format("POST", path, nil, body:format(sent))
end

function response(status, _, reply)
  local fine = status == 200 and not reply:find('"error":%s*{')
  for _, piece in ipairs(wanted) do fine = fine and reply:find(piece, 1, true) end
  if fine then good = good + 1 else bad = bad + 1 end
  if not fine and bad == 1 then first_bad = status .. " " .. reply:sub(1, 600) end
  if good + bad >= most then wrk.thread:stop() end
end

function done(summary, latency)
  local e = summary.errors
  io.stderr:write(thread:get("first_bad"))
  print(string.format('{"sent":%d,"good":%d,"bad":%d,"broken":%d,"seconds":%f,"p50_ms":%f,"p99_ms":%f}',
    thread:get("sent"), thread:get("good"), thread:get("bad"), e.connect + e.read + e.write + e.timeout,
    summary.duration / 1e6, latency:percentile(50) / 1e3, latency:percentile(99) / 1e3))
end
