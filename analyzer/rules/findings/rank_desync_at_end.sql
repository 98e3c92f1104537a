-- A rank that had seen nothing wrong ended in good order, without making the last calls. One that
-- did so only after its peers had given up was late, and may well have been told to.
-- After: buffer_overlap early_read graph_replay handle_aliasing rank_desync rank_desync_of_graphs
-- After: dirty_banks overlapping_calls
CREATE TEMP TABLE leavers AS
SELECT m.* FROM members m JOIN participants p USING (rank) LEFT JOIN deaths d USING (rank)
WHERE m.error IS NULL AND NOT p.waited AND NOT m.told_to_stop AND coalesce(
        iif(m.first_process = 'closed', m.first_seen_ns - p.skew_ns, p.ended_at) < 0.2e9
            + (SELECT min(alarm_at + 2 * coalesce(bound_ns, 0)) FROM participants), TRUE)
    AND iif(m.first_process = 'closed',
        d.rank IS NULL OR d.ended_normally OR d.after_alarms OR d.was_late,
        d.ended_normally AND open_phase IS NULL)
    AND rank NOT IN (SELECT rank FROM job_anomalies)
    -- A skipped step spoils the output too, but a rank that leaves because of that does so soon.
    AND (wrong_call IS NULL
        OR calls_made >= wrong_call + 2 AND NOT EXISTS (SELECT 1 FROM job_findings));

WITH missed AS (
    SELECT rank_set(a.rank) AS ranks, a.call, calls_made, min(closed) AS closed,
        rank_set(waiters) AS waiters, channel, op, number, event, host_event
    FROM awaited a JOIN leavers l USING (rank)
        LEFT JOIN (SELECT call, rank, host_event FROM job_calls) c
            ON (c.call, c.rank) = (l.calls_made, l.rank)
    WHERE stuck AND NOT came_late AND a.source = 'dump' AND coalesce(calls_made < a.call, TRUE)
    GROUP BY channel, scope, number ORDER BY a.call NULLS LAST, number LIMIT 1),
-- Where ranks do not all signal each other, or a wait is not seen, nobody need have missed it.
counts AS (
    SELECT max(calls_made, calls_ended) AS calls, rank_set(rank) AS ranks, min(closed) AS closed
    FROM leavers WHERE NOT EXISTS (SELECT 1 FROM job_masks) AND NOT EXISTS (SELECT 1 FROM awaited)
    GROUP BY 1 ORDER BY 1 LIMIT 1),
outcomes (ranks, call, arguments, events) AS (
    SELECT ranks, call,
        json_object('calls', iif(call IS NULL, NULL, calls_made), 'closed', closed,
            'waiters', json(waiters), 'channel', channel, 'op', op, 'number', number),
        json_array(event, host_event)
    FROM missed
    UNION ALL
    SELECT ranks, calls + 1,
        json_object('calls', calls, 'closed', counts.closed, 'others', json(rank_set(rank)),
            'more', min(calls_made)),
        '[]'
    FROM counts, members WHERE calls_made > calls GROUP BY NULL)
INSERT INTO findings (verdict, kind, form, ranks, call, confidence, arguments, events)
SELECT :verdict, 'rank-desync', 'ended', ranks, call, 'likely', arguments, events
FROM outcomes o, job
-- Calls that have come apart earlier are bound to end unevenly.
WHERE NOT job.shut_down AND NOT EXISTS (
    SELECT 1 FROM job_findings f WHERE kind = 'rank-desync' AND coalesce(f.call < o.call, TRUE))
LIMIT 1;
