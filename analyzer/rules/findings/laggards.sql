-- Who else kept the others waiting, once deaths and what holds a stream are known.
-- After: collective_order dead_rank illegal_access rank_desync_at_end stuck_kernel
CREATE TEMP TABLE fallen AS
SELECT rank FROM named_ranks WHERE kind IN ('dead-rank', 'illegal-access');

-- Awaited ranks whose process was itself stuck meanwhile, in another group or in a collective. One
-- that began to wait only after its waiters had given up was not held up by that.
CREATE TEMP TABLE detained AS
SELECT a.rank, a.call, a.waiters, a.event, a.came_late, e.channel AS other_channel,
    e.op AS other_op, e.number AS other_call, e.event AS other_event,
    max(e.channel = 'ep' AND e.fate = 'unsent' AND m.calls_ended < a.call AND EXISTS (
        SELECT 1 FROM participants here JOIN members USING (rank) CROSS JOIN ranks there
        WHERE here.process_id = e.awaited AND waited_in = a.call
            AND (there.verdict, there.rank) = (e.verdict, e.peer) AND there.calls_ended < e.number)
    ) AS awaits_its_waiters
FROM awaited a CROSS JOIN participants p USING (rank) CROSS JOIN members m USING (rank)
    CROSS JOIN wait_edges e ON e.process = p.process_id
WHERE a.stuck AND e.stuck AND NOT coalesce(p.stopped, FALSE) AND e.source = 'dump'
    AND (a.call IS NULL OR +e.verdict IS NOT :verdict)
    AND coalesce(e.since_ns - p.skew_ns < a.since_at + 0.9 * a.waited_ns OR NOT a.came_late,
        NOT a.came_late)
GROUP BY a.rowid;

-- Awaited ranks that were running, and were not stuck earlier or elsewhere, by where they stood:
--   silent      a log says no more
--   stopped     by a signal
--   collective  short of a collective
--   starting    it had not joined the group
--   inside      a call, though it waited for nobody
--   queued      its kernel had been enqueued
--   absent      it had not made the call, or not launched it
CREATE TEMP TABLE laggards AS
WITH running AS (
    SELECT a.*, p.kernels, m.probed, m.intact, m.last_kernel, m.open_call, c.op AS own_op,
        iif(c.state = 'sent' AND c.signals IS NOT 'barrier', 'ended', c.state) AS state,
        c.host_event, m.waited_in, m.open_phase,
        p.stopped AND EXISTS (SELECT 1 FROM participants WHERE stopped IS NOT 1) AS was_stopped,
        m.created_ns - p.skew_ns > a.since_at + a.waited_ns / 2 + coalesce(2 * p.bound_ns, 0)
            AS joined_late,
        m.calls_ended >= a.call - 1 AS was_free,
        m.first_calls_made >= a.call AS had_called, c.host_ns - p.skew_ns - a.since_at AS absent_ns,
        a.came_late AND last.end_ns - last.start_ns > a.waited_ns / 2 AND NOT last.split
            AS lingered,
        (c.start_ns - m.device_offset_ns) - (c.host_ns - m.host_offset_ns) AS queued_ns,
        d.ended_normally AND NOT a.came_late AND NOT m.told_to_stop AS then_left, m.slack_ns, (
            SELECT min(e.time_ns) FROM job_waits w CROSS JOIN events e ON e.id = w.sent_event
            WHERE (w.peer, w.call) = (a.rank, a.call)) - c.start_ns AS sent_after_ns,
        -- A dump that a death set off may be older than the wait.
        a.came_late OR p.alive_at > a.since_at + 2 * p.bound_ns + min(a.waited_ns / 2, 1e9)
            OR m.first_process = 'alive' AND m.first_reason IN ('peer', 'hang', 'timeout')
                AND NOT EXISTS (SELECT 1 FROM fallen) AS surely_alive,
        EXISTS (
            SELECT 1 FROM wait_edges
            WHERE process = p.process_id AND +verdict = :verdict AND number < a.call
                AND (ending <> 'open' OR fate <> 'unread')) AS waited_earlier
    FROM awaited a JOIN participants p USING (rank) LEFT JOIN members m USING (rank)
        LEFT JOIN deaths d USING (rank)
        LEFT JOIN job_calls c ON (c.call, c.rank) = (a.call, a.rank)
        LEFT JOIN job_calls last ON (last.call, last.rank) = (a.call - 1, a.rank)
    WHERE a.stuck AND a.rank NOT IN fallen AND a.rank NOT IN (SELECT rank FROM detained)
        AND a.rank NOT IN (
            SELECT rank FROM named_ranks
            WHERE kind IN ('stuck-kernel', 'collective-order') OR form IS 'ended')
        AND NOT EXISTS ( -- It sends nothing to a rank that it has masked.
            SELECT 1 FROM json_each(a.waiters) w CROSS JOIN job_masks k
            WHERE (k.peer, k.rank) = (w.value, a.rank) AND masked AND k.call <= a.call
                AND NOT EXISTS (
                    SELECT 1 FROM job_waits WHERE (rank, call, peer) = (k.rank, k.call, k.peer)))
        AND (a.source = 'log' OR m.first_process <> 'unknown'
            AND a.rank NOT IN (SELECT rank FROM leavers)
            AND (m.first_process <> 'closed' OR m.told_to_stop OR d.after_alarms)
            -- A kernel may trap in a wait without a record of its timeout.
            AND (m.error IS NULL OR m.gave_up OR m.error = 719 AND m.waited_in AND a.came_late)
            AND (d.rank IS NULL OR d.was_late OR NOT d.before_alarms))),
placed AS (
    SELECT *, CASE WHEN source = 'log' THEN 'silent'
        WHEN was_stopped THEN 'stopped'
        WHEN call IS NULL THEN 'collective'
        WHEN waited_earlier THEN NULL
        WHEN joined_late AND call = 1 THEN 'starting'
        WHEN NOT was_free THEN iif(open_phase IS NOT NULL AND intact, 'inside', NULL)
        WHEN lingered THEN 'inside'
        WHEN NOT had_called OR coalesce(state, 'called') = 'called' OR came_late
            AND absent_ns > max(waited_ns / 2, coalesce(queued_ns, 0), coalesce(sent_after_ns, 0))
            THEN 'absent'
        WHEN state = 'enqueued' THEN iif(probed OR proven AND waited_in IS NULL, 'queued', NULL)
        WHEN came_late THEN iif(
            sent_after_ns > waited_ns / 2 OR queued_ns < waited_ns / 2, 'inside', 'queued')
        WHEN state IN ('started', 'sent') AND intact AND waited_in IS NULL THEN 'inside' END AS stood
    FROM running)
SELECT *, min(coalesce(call, 1e18)) FROM placed WHERE stood IS NOT NULL GROUP BY rank;
