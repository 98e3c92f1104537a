-- Marks only bound where a stream stands. EP groups, other ranks, other streams and --exact narrow
-- it down, and the states in `launches` follow.
-- After: processes

-- A stream stands once it has been still for a second, or for less if that was dumped as a hang.
CREATE TEMP TABLE marked AS
WITH limits AS MATERIALIZED (
    SELECT verdict, iif(verdict IN (
        SELECT verdict FROM rings WHERE (run_id, incident) IN (
            SELECT run_id, incident FROM rings WHERE first_reason = 'hang')),
        min(1e9, max(still_ns) / 2), 1e9) AS least_ns
    FROM streams GROUP BY verdict)
SELECT l.*, g.process, s.held, s.moved_ns, s.still_ns, s.moved_on, s.enqueued AS newest,
    still_ns >= least_ns AS stands, op IN ('send', 'receive') AS is_direct
FROM launches l JOIN streams s USING (verdict, rank, stream) JOIN limits USING (verdict)
    JOIN group_ranks g USING (verdict, rank)
WHERE kind <> 'graph';
CREATE INDEX temp.marked_by_stream ON marked (process, stream, step);
CREATE INDEX temp.marked_by_state ON marked (state, process);
CREATE INDEX temp.marked_by_number ON marked (communicator, number, comm_rank);

CREATE TEMP VIEW candidates AS SELECT * FROM marked WHERE state IN ('entered', 'candidate');

-- A stream that is surely busy, and has one candidate beside its waits.
CREATE TEMP VIEW only_candidates AS
SELECT * FROM candidates c WHERE held AND NOT EXISTS (
    SELECT 1 FROM candidates
    WHERE (process, stream) = (c.process, c.stream) AND step <> c.step AND kind <> 'wait');

-- A row says that a stream has got to the step `low`, or has not begun any after `high`.
CREATE TEMP TABLE bounds (process, stream, low, high);
CREATE TEMP TRIGGER narrow AFTER INSERT ON bounds BEGIN
    UPDATE marked SET state = iif(step < new.low, 'ended', 'queued')
    WHERE (process, stream) = (new.process, new.stream) AND state IN ('entered', 'candidate')
        AND (step < new.low OR step > new.high AND state = 'candidate');
END;

-- Each EP group of a process. Its ring is judged at its last snapshot, so it only tells where the
-- streams stood at the first if they have not moved since.
CREATE TEMP TABLE ep_progress AS
WITH own AS MATERIALIZED (
    SELECT g.process AS process_id, r.*,
        min(calls_ended, coalesce(open_call - 1, calls_ended)) AS ended,
        (SELECT min(call) FROM waits w WHERE (w.verdict, w.rank) = (r.verdict, r.rank)
            AND ending IN ('open', 'timeout') AND stuck AND (probed OR peer IS NOT NULL)) AS wait,
        NOT EXISTS (SELECT 1 FROM marked WHERE process = g.process AND kind = 'ep' AND moved_on)
            AS unmoved
    FROM ranks r JOIN group_ranks g USING (verdict, rank) JOIN verdicts v ON v.id = r.verdict
    WHERE v.group_id IS NOT NULL AND NOT outdated AND g.process IN (SELECT process FROM marked)),
-- Signal words tell a call from the next one, but not from those that use the same bank. In a replay
-- they do not even that, nor do long waits: such a wait is put down to the replay's first call.
vague AS (
    SELECT own.verdict FROM own JOIN candidates m ON (m.process, ep_group) = (process_id, group_index)
    WHERE NOT probed AND number > wait + NOT EXISTS (
        SELECT 1 FROM calls c WHERE (c.verdict, c.call, c.rank) = (own.verdict, wait, own.rank)
            AND graph)),
placed AS (
    SELECT *, verdict IN vague AS is_vague, iif(verdict IN vague, NULL, wait) AS waits_in,
        (SELECT min(call) FROM waits w WHERE (w.verdict, w.peer) = (own.verdict, own.rank)
            AND fate IN ('unsent', 'late') AND proven AND stuck AND verdict NOT IN vague) AS awaited_in
    FROM own)
-- Unless it masks, no rank ends a call that a peer has not begun.
SELECT *, max(coalesce(waits_in - 1, ended)) FILTER (
    WHERE unmoved AND verdict NOT IN (SELECT verdict FROM masks)) OVER (PARTITION BY verdict) AS begun
FROM placed;

WITH kernels AS (
    SELECT p.*, m.stream, m.number, min(m.step) AS first_step, max(m.step) AS last_step,
        (SELECT state FROM calls
            WHERE (verdict, call, rank) = (p.verdict, m.number, p.rank) AND unmoved) AS call_state,
        unmoved AND m.number <= ended AS has_ended, unmoved AND m.number = waits_in AS is_waiting
    FROM ep_progress p JOIN candidates m ON (m.process, m.ep_group) = (p.process_id, p.group_index)
    GROUP BY p.process_id, p.group_index, m.stream, m.number)
INSERT INTO bounds
SELECT process_id, stream,
    CASE WHEN has_ended THEN last_step + 1
        WHEN is_waiting OR call_state IN ('started', 'sent')
            OR number <= begun AND number < coalesce(awaited_in, number + 1) THEN first_step END,
    CASE WHEN has_ended THEN NULL
        WHEN is_waiting OR probed AND intact AND call_state = 'started' THEN last_step
        WHEN probed AND intact AND call_state = 'enqueued' THEN first_step - 1
        -- A kernel that fails before it sends leaves the same words as one that never began.
        WHEN number = awaited_in THEN iif(error AND unmoved, last_step, first_step - 1) END
FROM kernels;

-- A stream that is past a wait shows that the other one has got that far.
INSERT INTO bounds
SELECT w.process, w.peer, max(m.step) + 1, NULL
FROM marked w CROSS JOIN candidates m ON (m.process, m.stream) = (w.process, w.peer)
WHERE w.kind = 'wait' AND w.state = 'ended' AND m.position <= w.number GROUP BY w.process, w.peer;

INSERT INTO bounds
SELECT process, stream, min(step), max(step) FROM candidates WHERE running GROUP BY process, stream;

CREATE TEMP TABLE comm_members AS
SELECT c.*, g.process, p.seen_ns, p.halted, p.compiling, v.incident,
    min(collectives, coalesce((
        SELECT min(number) - 1 FROM marked m
        WHERE (m.state, m.process) = ('queued', g.process)
            AND (+m.communicator, m.comm_rank) = (c.communicator, c.comm_rank)
            AND NOT is_direct AND NOT EXISTS ( -- It may take several kernels.
                SELECT 1 FROM marked
                WHERE (communicator, number, comm_rank, op) = (m.communicator, m.number, m.comm_rank, m.op)
                    AND verdict = m.verdict AND state <> 'queued')), collectives)) AS may_have_entered
FROM communicators c JOIN group_ranks g USING (verdict, rank)
    JOIN process_rings p USING (verdict, rank) JOIN ranks r USING (verdict, rank)
    JOIN verdicts v ON v.id = c.verdict
WHERE NOT r.outdated;
CREATE INDEX temp.comm_members_by_rank ON comm_members (verdict, communicator, comm_rank);

-- Each collective that a stream may stand in, with each rank that is missing from it: one that has
-- not entered it or, failing that, one that halted inside it.
CREATE TEMP TABLE absences AS
WITH pairs AS (
    SELECT w.*, o.process AS awaited, o.halted, o.closed, o.compiling, o.seen_ns, o.incident,
        o.may_have_entered, o.collectives, o.in_the_end, o.comm_rank AS other_rank,
        (SELECT rowid FROM marked t
            WHERE (t.communicator, t.number, t.comm_rank) = (w.communicator, w.number, o.comm_rank)
                AND (t.verdict, t.is_direct) = (w.verdict, w.is_direct)
                AND (NOT w.is_direct OR t.op <> w.op AND t.peer = w.comm_rank)) AS counterpart,
        -- Else it may have handed its data over, and gone on.
        w.op IN ('all-reduce', 'all-gather', 'reduce-scatter', 'all-to-all', 'receive')
            OR (w.op, w.peer) IN (VALUES ('broadcast', o.comm_rank), ('reduce', w.comm_rank))
            AS needs_it
    FROM candidates w JOIN comm_members o USING (verdict, communicator)
    WHERE o.comm_rank <> w.comm_rank AND w.number
        AND iif(w.is_direct, o.comm_rank = w.peer, w.number > o.may_have_entered OR o.halted)),
judged AS (
    SELECT p.*, t.state AS other_state,
        iif(p.is_direct, t.state IS NOT NULL, p.number <= collectives) AS enqueued,
        iif(p.is_direct, NOT EXISTS (
            SELECT 1 FROM marked n
            WHERE (n.process, +n.communicator, n.comm_rank) = (awaited, p.communicator, other_rank)
                AND coalesce(n.peer = p.comm_rank AND n.number >= p.number, TRUE)
                AND n.state <> 'queued' AND n.is_direct AND n.op <> p.op),
            p.number > may_have_entered) AS not_entered,
        EXISTS (
            SELECT 1 FROM only_candidates WHERE (process, stream, step) = (p.process, p.stream, p.step)
        ) AS only_candidate
    FROM pairs p LEFT JOIN marked t ON t.rowid = p.counterpart)
SELECT * FROM (
    SELECT *, rank() OVER (PARTITION BY process, stream ORDER BY step, NOT not_entered) AS turn
    FROM judged
    WHERE iif(not_entered, needs_it OR only_candidate,
        halted AND other_state <> 'ended' AND only_candidate
            AND (verdict, rank) NOT IN (SELECT verdict, rank FROM process_rings WHERE halted)))
WHERE turn = 1;

INSERT INTO bounds SELECT DISTINCT process, stream, NULL, step FROM absences;

-- A stream does not pass a wait for a position that has not ended.
WITH RECURSIVE unended (process, stream, position, step) AS (
    SELECT process, stream, coalesce(max(position) FILTER (WHERE state <> 'queued'), min(position)),
        NULL
    FROM marked WHERE state <> 'ended' AND held GROUP BY process, stream
    UNION
    SELECT w.process, w.stream, w.position, w.step
    FROM unended u CROSS JOIN candidates w ON (w.process, w.peer) = (u.process, u.stream)
    WHERE w.kind = 'wait' AND w.number >= u.position)
INSERT INTO bounds SELECT process, stream, NULL, min(step) FROM unended GROUP BY process, stream;

UPDATE launches SET state = m.state FROM marked m
WHERE (m.verdict, m.rank, m.id) = (launches.verdict, launches.rank, launches.id)
    AND m.state <> launches.state;

-- Without probes, every EP call that has not ended passes for a wait. One that never began is none,
-- and is what the others wait for.
CREATE TEMP TABLE held_back AS
SELECT p.verdict, p.rank, m.number AS call, unmoved
FROM ep_progress p JOIN marked m ON (m.process, m.ep_group) = (p.process_id, p.group_index)
WHERE NOT p.probed AND m.held AND (m.stands OR p.error)
GROUP BY p.verdict, p.rank, m.number HAVING min(m.state = 'queued');

DELETE FROM waits AS w WHERE (verdict, peer, call) IN (SELECT verdict, rank, call FROM held_back)
    AND EXISTS (
        SELECT 1 FROM waits WHERE (verdict, rank, call) = (w.verdict, w.rank, w.call) AND peer IS NULL);

INSERT INTO waits (verdict, rank, call, peer, ending, until_ns, waited_ns, stuck, fate, proven, event)
SELECT verdict, w.rank, call, h.rank, ending, until_ns, waited_ns, stuck,
    iif(unmoved, 'unsent', 'late'), TRUE, event
FROM waits w JOIN held_back h USING (verdict, call)
WHERE peer IS NULL AND (verdict, w.rank, call) NOT IN (SELECT verdict, rank, call FROM held_back);

DELETE FROM waits WHERE peer IS NULL AND (verdict, call) IN (SELECT verdict, call FROM held_back)
    AND (verdict, rank, call) NOT IN (SELECT verdict, rank, call FROM held_back WHERE NOT unmoved);
