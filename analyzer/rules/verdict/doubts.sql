-- What no root cause accounts for.
-- After: coverage rank_desync_of_waits
CREATE TEMP TABLE shutdown AS
SELECT json_object('waiters', rank_set(rank) FILTER (WHERE waited),
    'first', (SELECT rank FROM participants ORDER BY told_at NULLS LAST)) AS arguments
FROM participants, job WHERE job.shut_down GROUP BY NULL;

INSERT INTO doubts SELECT 42, 'shut-down', arguments FROM shutdown, job WHERE job.incident;

INSERT INTO doubts
SELECT 130, 'awaited-unseen', json_object('waiters', rank_set(rank), 'awaited', rank_set(peer),
    'missing', missing)
FROM job_waits, job
WHERE NOT job.complete AND NOT job.shut_down
    AND (peer IS NULL OR peer NOT IN (SELECT rank FROM members)) GROUP BY NULL;

INSERT INTO doubts
SELECT 120, 'detained',
    json_object('ranks', rank_set(rank), 'call', min(call), 'channel', other_channel,
        'op', other_op, 'other_call', other_call)
FROM detained GROUP BY NULL;

INSERT INTO doubts
SELECT 95, 'waited-elsewhere', json_object('ranks', rank_set(rank))
FROM members WHERE gave_up AND waited_in IS NULL GROUP BY NULL;

INSERT INTO doubts
SELECT 110, 'two-pending', json_object('call', call, 'last_call', call - 1)
FROM job CROSS JOIN job_calls
WHERE (job.incident OR job.harmed) AND while_pending
    AND call >= (SELECT min(calls_ended) FROM members) - 1
ORDER BY call LIMIT 1;

INSERT INTO doubts
SELECT 100, 'waited', json_object('ranks', rank_set(rank), 'call', min(waited_in),
    'unprobed', NOT min(probed) AND NOT EXISTS (SELECT 1 FROM job_waits WHERE peer IS NOT NULL),
    'peers', iif(min(probed), NULL, json((SELECT rank_set(peer) FROM job_waits))),
    'partial', EXISTS (SELECT 1 FROM members WHERE NOT intact OR NOT checksummed OR outdated))
FROM members, job
WHERE NOT job.shut_down AND process_id IN (SELECT process FROM job_edges WHERE source = 'dump')
GROUP BY NULL;

INSERT INTO doubts
SELECT 90, 'failed', json_object('ranks', rank_set(rank), 'error', error, 'call', min(open_call))
FROM members WHERE error GROUP BY error;

INSERT INTO doubts
SELECT 80, 'wrong-while-masked',
    json_object('call', wrong_call, 'masked', rank_set(peer), 'since', min(call))
FROM job, job_masks WHERE masked AND call <= wrong_call GROUP BY NULL;

INSERT INTO doubts
SELECT 70, 'wrong-output', json_object('call', iif(last_call, wrong_call, NULL), 'signals_right',
    (SELECT count(first_event) FROM job_calls WHERE call = job.wrong_call) = rank_count
        AND (SELECT min(intact) FROM members) AND NOT EXISTS (SELECT 1 FROM job_anomalies))
FROM job WHERE wrong_call;

INSERT INTO doubts
SELECT 60, 'hint', json_object('summary', summary)
FROM worded_findings WHERE verdict = :verdict AND confidence = 'possible';

INSERT INTO doubts
SELECT 50, 'unfinished', json_object('ranks', rank_set(rank), 'call', min(open_call))
FROM members, job
WHERE job.still_hung AND open_call >= calls_ended AND NOT closed AND NOT job.shut_down
GROUP BY NULL;

INSERT INTO doubts
SELECT 40, 'died', json_object('ranks', rank_set(rank), 'signal',
    iif(min(process = 'killed') AND min(exit_code) = max(exit_code), exit_code, NULL))
FROM members, job
WHERE has_ended AND NOT closed AND NOT told_to_stop
    AND (job.incident AND open_call OR process = 'killed' AND (job.incident OR NOT job.shut_down))
GROUP BY NULL;

-- A ring that was recovered does not show whether its process was at work or stood still.
INSERT INTO doubts
SELECT 47, 'vanished', json_object('ranks', rank_set(rank)) FROM members
WHERE first_reason = 'recovery' AND NOT closed AND (open_call
    OR process_id IN (SELECT process FROM marked WHERE state <> 'ended' AND op IS NOT NULL))
GROUP BY NULL;

-- Every rank had finished its last call long before it was ended from outside.
CREATE TEMP TABLE idle AS
WITH pauses AS (
    SELECT m.*, coalesce(told_at, ended_at) + skew_ns - coalesce(
        c.end_ns - device_offset_ns + host_offset_ns, c.host_ns) AS idle_ns
    FROM members m JOIN participants USING (rank)
        LEFT JOIN job_calls c ON (c.call, c.rank) = (m.calls_made, m.rank))
SELECT min(idle_ns) AS idle_ns,
    json_object('idle_ns', min(idle_ns), 'call', max(calls_made)) AS arguments
FROM pauses GROUP BY NULL
HAVING min(idle_ns) > 2e9 AND count(idle_ns) = count(*) AND NOT count(open_call)
    AND max(told_to_stop OR process <> 'exited' OR exit_code <> 0);

INSERT INTO doubts
SELECT 45, 'idle', arguments FROM idle, job WHERE idle_ns > 10e9 OR job.incident;

INSERT INTO doubts
SELECT 30, 'replays-unseen', '{}' FROM verdicts
WHERE id = :verdict AND coalesce(layers, 'api') = 'api'
    AND EXISTS (SELECT 1 FROM members WHERE captures)
    AND NOT EXISTS (SELECT 1 FROM job_calls WHERE graph);

INSERT INTO doubts
SELECT 25, 'no-calls', '{}' FROM verdicts
WHERE id = :verdict AND last_call IS NULL AND group_id IS NOT NULL;

INSERT INTO doubts
SELECT 20, 'dumps-missing', json_object('ranks', missing) FROM job WHERE NOT complete;

INSERT INTO doubts
SELECT 18, 'origin-missing', '{}' FROM verdicts v
WHERE id = :verdict AND incident AND (
    SELECT max(reason = 'peer') AND NOT max(reason IN ('timeout', 'cuda-error', 'hang', 'death'))
    FROM dumps WHERE verdict IN (
        SELECT id FROM verdicts WHERE (run_id, incident) = (v.run_id, v.incident)));

INSERT INTO doubts
SELECT 15, 'evidence-lost', json_object('ranks', rank_set(rank))
FROM members WHERE NOT intact OR outdated GROUP BY NULL;

-- Which bank would each call take, if each handle kept a parity of its own?
WITH one_unprobed_rank AS (
    SELECT rank FROM members
    WHERE rank = (SELECT min(rank) FROM members) AND NOT probed
        AND NOT EXISTS (SELECT 1 FROM job_facts WHERE (key, value) = ('config.algorithm', 'ht'))),
parities AS (
    SELECT call, handle, row_number() OVER (PARTITION BY handle ORDER BY call) % 2 AS parity
    FROM one_unprobed_rank CROSS JOIN job_calls USING (rank)
    WHERE bank IS NULL AND bank_address IS NULL),
steps AS (
    SELECT call, handle <> lag(handle) OVER turns AND parity = lag(parity) OVER turns AS unsafe
    FROM parities WINDOW turns AS (ORDER BY call))
INSERT INTO doubts
SELECT 10, 'banks-unseen', json_object('call', min(call)) FROM steps WHERE unsafe GROUP BY NULL;
