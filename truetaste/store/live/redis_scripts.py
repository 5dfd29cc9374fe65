"""The Lua that Redis runs, each script in one step. Every key that they write has an expiry.

A full Redis refuses a script's first write if that takes memory, and no later one. So the scripts
that keep the workers going, with a few small keys, begin with a write that takes none.
"""

from truetaste.store.live.interface import LEASE_SECONDS

MESSAGES_PER_RECEIVE = 32
UNATTENDED_SECONDS = 7 * 86_400
"""How long a partition's stream and marker outlast its last learner."""

_GROUP = "learners"
_TERM = int(LEASE_SECONDS * 1000)
_FENCE = "if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end"

# A lease or a worker dated ahead is from before Redis's clock was put back.
ACQUIRE = f"""local left = redis.call('PTTL', KEYS[1])
if left >= 0 and left <= {_TERM} then return 0 end
redis.call('DEL', KEYS[1])
redis.call('SET', KEYS[1], ARGV[1], 'PX', {_TERM})
return 1"""
CHECK_IN = f"""local now = redis.call('TIME')
now = now[1] + now[2] / 1e6
redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now - {LEASE_SECONDS})
redis.call('ZREMRANGEBYSCORE', KEYS[1], now + {LEASE_SECONDS}, '+inf')
redis.call('ZADD', KEYS[1], now, ARGV[1])
redis.call('EXPIRE', KEYS[1], 60)
return redis.call('ZRANGE', KEYS[1], 0, -1)"""

# The marker is written at each renewal, since Redis may evict it.
RENEW = f"""{_FENCE}
redis.call('PEXPIRE', KEYS[1], {_TERM})
redis.call('EXPIRE', KEYS[2], {UNATTENDED_SECONDS})
if ARGV[2] ~= '' then redis.call('SET', KEYS[3], ARGV[2], 'EX', {UNATTENDED_SECONDS}) end
return 1"""
RELEASE = f"{_FENCE} return redis.call('DEL', KEYS[1])"

# The values come joined, since the client takes longer over an argument than Redis over a SET.
# A full Redis has the profiles removed instead: a missing one is never wrong, and a stale one is.
WRITE = f"""{_FENCE}
local is_full = redis.pcall('SET', KEYS[1], ARGV[1], 'KEEPTTL').err
local at = 1
for i = 2, #KEYS do
  local size, seconds = struct.unpack('<I4I4', ARGV[3], 8 * i - 15)
  if size == 0 or is_full then redis.call('DEL', KEYS[i])
  else redis.call('SET', KEYS[i], ARGV[2]:sub(at, at + size - 1), 'EX', seconds) end
  at = at + size
end
return 1"""

RESTART = f"""redis.call('DEL', KEYS[1])
redis.call('XGROUP', 'CREATE', KEYS[1], '{_GROUP}', 0, 'MKSTREAM')
redis.call('EXPIRE', KEYS[1], {UNATTENDED_SECONDS})"""
# Entries are deleted as they are delivered: what a dying learner drops is still in the outbox.
TAKE = f"""local read = redis.call('XREADGROUP', 'GROUP', '{_GROUP}', 'holder',
  'COUNT', {MESSAGES_PER_RECEIVE}, 'NOACK', 'STREAMS', KEYS[1], '>')
local taken = {{}}
for _, entry in ipairs(read and read[1][2] or {{}}) do
  redis.call('XDEL', KEYS[1], entry[1])
  table.insert(taken, entry[2])
end
return taken"""
