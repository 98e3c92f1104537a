-- Where each rank stands, and whom it waits for there. A dump does not say when it was taken, so a
-- running job shows waits too.
-- After: flight_calls

-- Gloo retires a call that fails as it does one that ends. One that a rank never made has failed if
-- the next came after its timeout. With no next, that rank may only have been dumped a moment
-- earlier.
CREATE TEMP TABLE team_fronts AS
SELECT team, min(reached) FILTER (WHERE is_known) AS all_reached FROM team_reach GROUP BY team;
CREATE INDEX temp.team_fronts_by_team ON team_fronts (team);
UPDATE flight_calls AS c SET state = iif(number > all_reached, coalesce((
        SELECT iif(created_ns >= c.created_ns + c.timeout_ns, 'failed', 'ended') FROM flight_calls
        WHERE file = c.file AND record > c.record ORDER BY record), state), 'ended')
FROM team_fronts f WHERE f.team = c.team AND state = 'retired';

-- A rank was dumped too early if another has got past a collective that cannot end without it.
CREATE TEMP TABLE overtaken AS
SELECT verdict, rank FROM team_reach r JOIN teams USING (team)
WHERE is_known AND EXISTS (
    SELECT 1 FROM flight_calls WHERE (team, is_direct) = (r.team, 0) AND number > reached
        AND state = 'ended' AND (backend = 'gloo'
            OR op IN ('all-reduce', 'all-gather', 'reduce-scatter', 'barrier')));

CREATE TEMP TABLE open_calls AS
SELECT c.*, last_ended, max(created_ns, coalesce(ended_ns, 0)) AS since_ns
FROM flight_calls c LEFT JOIN (
    SELECT file, max(record) AS last_ended, max(seen_ns) AS ended_ns FROM flight_calls
    WHERE state = 'ended' GROUP BY file) USING (file)
WHERE state <> 'ended';
CREATE INDEX temp.open_calls_by_rank ON open_calls (team, rank, number);

-- A rank stands in its oldest open call. It stands in no early receive beside which it went on.
-- A place is where a set of ranks stands: one collective, or one send or receive.
CREATE TEMP TABLE stands AS
SELECT *, min(id) OVER (PARTITION BY team, iif(is_direct, -id, number)) AS place,
    op IN ('receive', 'broadcast', 'scatter') AS may_idle,
    iif(state = 'started', seen_ns - since_ns, NULL) AS waited_ns,
    state = 'failed' OR (verdict, rank) IN (
        SELECT verdict, rank FROM log_lines WHERE (meaning, op) = ('wait', 'collective')) IS TRUE
        AS timed_out
FROM (SELECT *, row_number() OVER (PARTITION BY verdict, rank
    ORDER BY record < last_ended IS TRUE, created_ns, record) AS turn
    FROM open_calls WHERE NOT (is_direct AND record < last_ended AND state <> 'failed') IS TRUE)
WHERE turn = 1;
CREATE UNIQUE INDEX temp.stands_by_rank ON stands (verdict, rank);
CREATE INDEX temp.stands_by_place ON stands (place);

CREATE TEMP TABLE stand_places (place INTEGER PRIMARY KEY, verdict, team, number, is_direct, op,
    peer, waiters, count, may_idle, started, retired, waited_ns, timed_out, since_ns);
INSERT INTO stand_places
SELECT place, verdict, team, number, is_direct, op, peer, rank_set(rank), count(*), max(may_idle),
    max(state = 'started'), max(state = 'retired'), max(waited_ns), max(timed_out), min(since_ns)
FROM stands GROUP BY place;

-- What each place lacks of a rank: it is absent, has the call queued behind another, has not
-- started it on its GPU, or is unseen for want of a dump that reaches so far.
CREATE TEMP TABLE lacks AS
SELECT * FROM (
    SELECT p.place, p.verdict, r.rank, s.place AS next, CASE
        WHEN r.file IS NULL THEN 'unseen'
        WHEN o.id IS NULL THEN CASE WHEN p.is_direct THEN 'absent'
            WHEN reached >= p.number THEN NULL
            WHEN is_known THEN 'absent' ELSE 'unseen' END
        WHEN o.id <> s.id AND NOT (o.is_direct AND (s.is_direct, s.team, s.p2p_number)
            IS (1, o.team, o.p2p_number)) THEN 'queued'
        WHEN started AND s.state = 'enqueued' THEN 'unstarted' END AS how
    FROM stand_places p JOIN team_reach r ON r.team = p.team
        AND (NOT p.is_direct OR r.rank = p.peer)
        LEFT JOIN stands s ON (s.verdict, s.rank) = (p.verdict, r.rank)
        LEFT JOIN open_calls o ON o.rowid = iif(p.is_direct, (
            SELECT rowid FROM open_calls WHERE (team, rank) = (p.team, r.rank) AND is_direct
                AND op <> p.op AND json_array(peer) = p.waiters ORDER BY record), (
            SELECT rowid FROM open_calls
            WHERE (team, rank, number) = (p.team, r.rank, p.number) AND NOT is_direct)))
WHERE how IS NOT NULL;
UPDATE lacks SET next = NULL WHERE how IN ('unseen', 'unstarted');
CREATE INDEX temp.lacks_by_place ON lacks (place);

-- A place is stuck by a timeout, or by five seconds in a call that is no way to idle. Of NCCL's,
-- which is dumped at a timeout unless a user asks, it is enough that all else has come to rest.
-- What a stuck place waits for is stuck too, if it is a way to idle only after a timeout.
CREATE TEMP TABLE stuck_places AS
WITH RECURSIVE restless AS MATERIALIZED (
    SELECT verdict FROM overtaken
    UNION SELECT verdict FROM pilots JOIN flight_entries USING (file)
    WHERE state = 'ended' AND NOT retired),
seeds AS (
    SELECT place, p.verdict, CASE
        WHEN timed_out THEN 3 WHEN may_idle THEN 0 WHEN waited_ns >= 5e9 THEN 2
        WHEN backend <> 'gloo' AND waited_ns IS NULL AND NOT is_direct
            AND p.verdict NOT IN restless THEN 1 END AS grade
    FROM stand_places p JOIN teams USING (team)),
reached (place, verdict, grade) AS (
    SELECT * FROM seeds WHERE grade
    UNION
    SELECT next, r.verdict, grade FROM reached r JOIN lacks USING (place)
        JOIN stand_places p ON p.place = next
    WHERE grade = 3 OR NOT may_idle)
SELECT place, verdict, max(grade) AS grade FROM reached GROUP BY place;
CREATE UNIQUE INDEX temp.stuck_places_by_place ON stuck_places (place);

-- The ranks at which the waits end.
CREATE TEMP TABLE absentees AS
SELECT l.*, coalesce(grade, 0) AS grade
FROM lacks l LEFT JOIN stuck_places USING (place)
WHERE next IS NULL AND (l.verdict, rank) NOT IN overtaken;

INSERT INTO seatings SELECT DISTINCT verdict, rank, rank, NULL, NULL, 'flight-recorder' FROM lacks;

INSERT OR IGNORE INTO flight_waits
SELECT process, what, c.stack
FROM stands s JOIN group_ranks USING (verdict, rank) JOIN worded_calls c USING (id);

-- An edge to each of a place's first few absentees. Dumps know more of the waits that they have.
WITH awaited AS MATERIALIZED (
    SELECT * FROM (
        SELECT place, process, next IS NULL AND (verdict, rank) NOT IN overtaken AS is_end,
            row_number() OVER (PARTITION BY place ORDER BY next IS NOT NULL, rank) AS turn
        FROM lacks JOIN group_ranks USING (verdict, rank))
    WHERE turn <= 64)
INSERT INTO wait_edges (process, awaited, channel, op, number, ending, stuck, fate, proven,
    waited_ns, since_ns, source)
SELECT g.process, a.process, backend, op, iif(is_direct, NULL, number),
    iif(timed_out, 'timeout', 'open'), TRUE,
    iif(is_end AND s.verdict NOT IN (SELECT verdict FROM traced), 'unsent', 'unknown'), FALSE,
    waited_ns, since_ns, 'flight-recorder'
FROM stands s JOIN stuck_places USING (place) JOIN teams USING (team)
    JOIN group_ranks g ON (g.verdict, g.rank) = (s.verdict, s.rank)
    LEFT JOIN awaited a USING (place)
WHERE g.process NOT IN (SELECT process FROM wait_edges WHERE source = 'dump');
