-- Adds NCCL's waits to the wait graph, and finds what holds up each process that is waited for.
-- After: ep_waits

-- A place is where a set of ranks waits: an EP group, one collective, or one send or receive.
CREATE TEMP TABLE needs AS
SELECT DISTINCT process, awaited, 'nccl' AS channel, communicator AS scope, op, number, bytes, stream, step,
    json_array(verdict, communicator, number, iif(is_direct, process, NULL)) AS place,
    NULL AS awaited_group, moved_ns AS since_ns, still_ns AS waited_ns, moved_on, halted, closed,
    not_entered AND (state = 'entered' OR only_candidate OR running IS 1) AS proven,
    -- Ranks are copied at different moments. Those of an incident are copied after it began.
    stands AND (incident OR halted OR seen_ns >= moved_ns + 1e9) AS stuck,
    op = 'receive' OR op = 'broadcast' AND peer <> comm_rank AS may_idle,
    moved_on AND NOT enqueued AND (is_direct OR in_the_end >= number) AS came_late, compiling,
    enqueued
FROM absences;

-- A wait that ended once a rank had compiled something is how such a job runs.
DELETE FROM needs WHERE moved_on AND process IN (
    SELECT other.process FROM needs n JOIN group_ranks g ON g.process = n.awaited
        JOIN process_rings USING (verdict, rank) JOIN group_ranks other USING (verdict)
    WHERE n.came_late AND n.compiling);

INSERT INTO needs (process, awaited, channel, op, number, stream, step, place, awaited_group,
    waited_ns, proven, stuck, may_idle, enqueued)
SELECT e.process, e.awaited, 'ep', coalesce(e.op, m.op), e.number, m.stream, m.step, e.verdict,
    iif(theirs.is_vague, NULL, theirs.group_index), max(e.waited_ns), max(e.proven), TRUE, FALSE,
    theirs.first_calls_made >= e.number
FROM wait_edges e LEFT JOIN ep_progress own ON (own.verdict, own.process_id) = (e.verdict, e.process)
    LEFT JOIN ep_progress theirs ON (theirs.verdict, theirs.process_id) = (e.verdict, e.awaited)
    LEFT JOIN candidates m ON (m.process, m.ep_group, m.number) = (e.process, own.group_index, e.number)
WHERE e.stuck AND coalesce(own.rank, theirs.rank) IS NOT NULL
GROUP BY e.process, e.awaited, e.verdict, e.number, m.step;
CREATE INDEX temp.needs_by_process ON needs (process, step);

-- Streams beside which the job went on, such as that of a persistent kernel or an early receive.
CREATE TEMP TABLE background AS
SELECT process, stream FROM (
    SELECT process, stream, max(id) AS id, op FROM candidates WHERE kind <> 'wait'
    GROUP BY process, stream) c
WHERE EXISTS (
    SELECT 1 FROM marked later WHERE (later.state, later.process) = ('ended', c.process)
        AND later.id > c.id AND coalesce(later.op, c.op) IS NOT NULL);

-- The launches that an awaited operation is queued behind, through any waits for other streams. If
-- it is not enqueued yet, the host may be waiting for any stream that the job depends on; and with
-- nothing ahead of it, it may share a hardware queue with any.
CREATE TEMP TABLE holdups AS
WITH RECURSIVE wanted AS (
    SELECT DISTINCT n.awaited AS process, n.place, own.stream, own.step
    FROM needs n LEFT JOIN marked own ON own.process = n.awaited AND own.number = n.number
        AND own.state <> 'ended' AND iif(n.channel = 'ep', own.ep_group = n.awaited_group,
            own.communicator = n.scope
                AND (own.op IN ('send', 'receive')) = (n.op IN ('send', 'receive')))
    WHERE n.stuck),
ahead (process, place, stream, before_step, is_queued) AS (
    SELECT *, TRUE FROM wanted WHERE stream IS NOT NULL
    UNION
    SELECT process, place, c.stream, 9e18, FALSE FROM wanted w JOIN candidates c USING (process)
    WHERE (process, c.stream) NOT IN background
        AND NOT EXISTS (SELECT 1 FROM candidates WHERE (process, stream) = (w.process, w.stream))
    UNION
    SELECT process, place, w.peer, w.step, is_queued
    FROM ahead a JOIN candidates w USING (process, stream)
    WHERE w.kind = 'wait' AND w.step < a.before_step AND EXISTS (
        SELECT 1 FROM marked WHERE (process, stream) = (w.process, w.peer) AND state <> 'ended'
            AND position <= w.number))
SELECT DISTINCT a.place, a.is_queued, c.*,
    (SELECT place FROM needs WHERE (process, step) = (c.process, c.step) AND stuck) AS waits_in
FROM ahead a JOIN candidates c USING (process, stream)
WHERE c.step < a.before_step AND c.kind <> 'wait';
CREATE INDEX temp.holdups_by_process ON holdups (process, place);

-- A kernel that runs beside the waits too is not what sets the awaited rank apart. And a stopped
-- process does not see its kernels end.
DELETE FROM holdups WHERE NOT is_queued AND op IS NULL AND (
    process IN (SELECT id FROM processes WHERE stopped) OR (place, name) IN (
        SELECT place, c.name FROM needs n JOIN candidates c USING (process)
        WHERE c.stream <> n.stream AND held));

-- Which places wait for which, at any remove.
CREATE TEMP TABLE depends AS
WITH RECURSIVE links AS MATERIALIZED (
    SELECT place, waits_in, is_queued FROM holdups WHERE waits_in IS NOT NULL
    UNION -- An EP call with no known kernel may hold its host, which then enqueues nothing more.
    SELECT n.place, own.place, FALSE FROM needs n JOIN needs own ON own.process = n.awaited
    WHERE n.stuck AND n.channel = 'nccl' AND NOT n.enqueued AND own.channel = 'ep'
        AND own.step IS NULL),
paths AS (
    SELECT * FROM links
    UNION
    SELECT p.place, l.waits_in, min(p.is_queued, l.is_queued)
    FROM paths p JOIN links l ON l.place = p.waits_in)
SELECT * FROM paths;

-- A rank may idle in a receive or a broadcast for as long as the sender has nothing to send, unless
-- some other wait hangs on that one. Nor is a rank stuck that got to the end of a long kernel
-- shortly before its peers did.
WITH urgent AS (
    SELECT place FROM needs n
    WHERE stuck AND (NOT may_idle OR enqueued AND NOT EXISTS (
        SELECT 1 FROM holdups WHERE (process, place) = (n.awaited, n.place) AND waits_in IS NOT NULL))
    UNION SELECT place FROM depends WHERE place = waits_in AND is_queued)
UPDATE needs AS n SET stuck = FALSE
WHERE place NOT IN urgent AND place NOT IN (SELECT waits_in FROM depends WHERE place IN urgent)
    OR moved_on AND enqueued AND 2 * waited_ns < (
        SELECT min(still_ns) FROM holdups WHERE (process, place) = (n.awaited, n.place));

-- A library that reports its own calls launches kernels that look like any others. While one of
-- its calls is on the stream, the group's ring says more than the names of kernels.
CREATE TEMP TABLE inside_calls AS
SELECT process_id AS process FROM ep_progress p
WHERE NOT EXISTS (SELECT 1 FROM marked WHERE (process, ep_group) = (p.process_id, p.group_index))
    AND (wait IS NOT NULL OR EXISTS (
        SELECT 1 FROM calls WHERE (verdict, rank) = (p.verdict, p.rank) AND call > p.ended
            AND state IN ('enqueued', 'started')));

-- Processes that others wait for, and that only kernels of their own hold up. Another rank's death
-- may have one dumped before its stream stands; a dump seconds later then shows that it did.
CREATE TEMP TABLE stuck_kernels AS
WITH waits AS (
    SELECT awaited AS process, place, op, number, channel, enqueued, max(proven) AS proven
    FROM needs WHERE stuck GROUP BY awaited, place)
SELECT process, place, w.op, w.number, channel, enqueued,
    min(iif(stands, still_ns, r.seen_ns - moved_ns)) AS still_ns,
    max(moved_on) AS moved_on, max(branches) AS branches,
    min(h.op || ' ' || h.number) AS unless, -- communication that is a candidate too
    w.proven AND is_queued AND min(h.kind = 'kernel') AS proven
FROM waits w JOIN holdups h USING (process, place) JOIN process_rings p USING (verdict, rank)
    JOIN (SELECT verdict, rank, error, first_reason, seen_ns FROM ranks) r USING (verdict, rank)
WHERE held AND NOT (p.halted AND (r.error IS NOT NULL OR r.first_reason IS 'death'))
    AND (stands OR channel = 'ep' AND r.first_reason = 'peer' AND r.error IS NULL AND NOT moved_on
        AND r.seen_ns > moved_ns + 2e9)
    AND process NOT IN (SELECT process FROM holdups WHERE waits_in IS NOT NULL)
    AND process NOT IN inside_calls
GROUP BY process, place HAVING max(h.op IS NULL AND running IS NOT 0);

-- A live rank counts as late only if nothing on its GPU may have kept it.
INSERT INTO wait_edges (process, awaited, channel, scope, op, number, ending, stuck, fate, proven,
    since_ns, waited_ns, source)
SELECT process, awaited, channel, scope, op, number, 'open', stuck,
    CASE WHEN NOT halted AND awaited NOT IN (SELECT process FROM stuck_kernels) AND (enqueued OR closed
            OR (awaited, place) IN (SELECT process, place FROM holdups WHERE held AND stands))
        THEN 'unknown' WHEN came_late THEN 'late' ELSE 'unsent' END,
    proven, since_ns, waited_ns, 'dump'
FROM needs n JOIN processes p ON p.id = n.awaited
WHERE channel = 'nccl'
    AND (stuck OR halted AND p.incident AND (p.state, p.exit_code) IS NOT ('exited', 0));

-- A collective that no rank is seen to be missing from: one has no dump, or the network has failed.
INSERT INTO wait_edges (process, channel, scope, op, number, ending, stuck, fate, proven, since_ns,
    waited_ns, source)
SELECT process, 'nccl', communicator, op, number, 'open', TRUE, 'unknown', FALSE, moved_ns,
    still_ns, 'dump'
FROM only_candidates c JOIN processes p ON p.id = c.process
WHERE kind = 'collective' AND op NOT IN ('receive', 'broadcast') AND stands
    AND NOT moved_on AND process NOT IN (SELECT process FROM needs) AND (p.incident OR (
        SELECT count(*) < max(size) FROM comm_members
        WHERE (verdict, communicator) = (c.verdict, c.communicator)));

-- Each kernel once, in the order in which they would run. Template arguments would bury a list.
WITH suspects AS (
    SELECT process, id, coalesce(name, CASE kind WHEN 'unknown' THEN 'work that is off the record'
        WHEN 'node' THEN 'a graph node' ELSE 'an unnamed kernel' END) AS name
    FROM candidates c
    WHERE kind <> 'wait' AND (running IS NOT 0
            OR process NOT IN (SELECT process FROM candidates WHERE running))
        AND (process NOT IN (SELECT process FROM stuck_kernels) OR op IS NULL AND (process, id) IN (
            SELECT process, id FROM holdups JOIN stuck_kernels USING (process, place)))),
shortened AS (
    SELECT process, id, iif(min(name) OVER own = max(name) OVER own, name,
        substr(name, 1, instr(name || '<', '<') - 1)) AS name
    FROM suspects WINDOW own AS (PARTITION BY process)),
folded AS (
    SELECT process, name || iif(count(*) > 1, printf(' (%d launches)', count(*)), '') AS name,
        row_number() OVER (PARTITION BY process ORDER BY min(id)) AS turn,
        count(*) OVER (PARTITION BY process) AS total
    FROM shortened GROUP BY process, shortened.name ORDER BY process, turn),
lists AS (
    SELECT process,
        json_group_array(iif(turn < 12 OR total = 12, name, printf('and %d more', total - 11))) AS names
    FROM folded WHERE turn <= 12 GROUP BY process)
UPDATE processes SET kernels = names FROM lists WHERE id = lists.process;
