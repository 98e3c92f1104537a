-- Life and death belong to a process, so the rings of each are put together. Times here are on the
-- process's own host clock.

-- A library that names no layers shows its probes only once a kernel has begun, but its peers' do.
CREATE TEMP TABLE unstarted AS
SELECT verdict, rank FROM ranks r
WHERE NOT probed AND intact AND calls_ended = 0
    AND verdict IN (SELECT verdict FROM ranks WHERE probed)
    AND NOT EXISTS (SELECT 1 FROM facts WHERE (verdict, key, rank) = (r.verdict, 'layers', r.rank));
UPDATE ranks SET probed = TRUE WHERE (verdict, rank) IN unstarted;
DELETE FROM waits WHERE (verdict, rank) IN unstarted;
UPDATE waits SET fate = 'unsent' WHERE fate = 'unknown' AND (verdict, peer) IN unstarted;

-- Ranks of one group that are threads of one process each count as a process.
CREATE TEMP TABLE rings AS
WITH sightings AS MATERIALIZED (
    SELECT verdict, rank, max(time_ns) FILTER (WHERE process = 'alive') AS alive_ns,
        max(notes GLOB 'thread *) state T, *') AS stopped,
        min(time_ns) FILTER (WHERE reason = 'sigterm') AS told_ns,
        min(time_ns) FILTER (WHERE reason = 'sigterm' AND process <> 'exited') AS interrupted_ns,
        min(time_ns) FILTER (WHERE reason IN ('hang', 'timeout')) AS dumped_ns
    FROM dumps GROUP BY verdict, rank),
named AS (
    SELECT r.*, v.run_id, v.incident, alive_ns, stopped,
        -- The driver takes seconds to let a process go, so a signal may find one that has long exited.
        iif((r.process, r.exit_code) = ('exited', 0) AND r.gone_ns + 0.5e9 <
            min(min(interrupted_ns, coalesce(r.gone_ns, 9e18))) OVER (PARTITION BY v.run_id, r.host),
            NULL, told_ns) AS told_ns,
        coalesce(r.process_token, json_array(r.host, r.pid)) AS token,
        r.host_offset_ns - r.device_offset_ns AS device_to_host_ns,
        -- When it hung or gave up on a wait. Error 719 is the trap that ends one.
        (SELECT min(value) FROM json_each(json_array(dumped_ns, iif(error = 719, error_ns, NULL),
            timeout_ns + host_offset_ns - device_offset_ns))) AS alarm_ns,
        -- With a call or two on record, a launch that was held up and a device clock that is ahead
        -- look the same. Its device times may then be late by this much.
        coalesce((
            SELECT iif(count(start_ns) < 3,
                max(min(start_ns - host_ns) + r.host_offset_ns - r.device_offset_ns, 0), 0)
            FROM calls WHERE (verdict, rank) = (r.verdict, r.rank)
                AND call IN (recorded_from, recorded_from + 1, recorded_from + 2)), 0) AS slack_ns
    FROM ranks r JOIN verdicts v ON v.id = r.verdict LEFT JOIN sightings USING (verdict, rank))
-- Without a type, the index on it would go unused.
SELECT *, CAST(dense_rank() OVER (ORDER BY run_id, incident, token, thread) AS INT) AS process_id
FROM (SELECT *, iif(count(*) OVER (PARTITION BY verdict, token) > 1, rank, -1) AS thread
    FROM named);
CREATE UNIQUE INDEX temp.rings_by_rank ON rings (verdict, rank);
CREATE INDEX temp.rings_by_process ON rings (process_id);

INSERT INTO group_ranks SELECT verdict, rank, process_id FROM rings;

INSERT INTO processes (id, run_id, incident, host, pid, gpu, job_rank, state, exit_code, stopped,
    alive_ns, ended_ns, source)
SELECT process_id, run_id, incident, max(host), max(pid), max(gpu),
    max((SELECT value + 0 FROM facts WHERE (verdict, key, rank) = (r.verdict, 'job.rank', r.rank))),
    coalesce(max(process) FILTER (WHERE exit_code IS NOT NULL),
        max(process) FILTER (WHERE process = 'gone'), min(process)),
    max(exit_code), max(stopped), max(alive_ns), min(gone_ns), 'dump'
FROM rings r GROUP BY process_id;

-- Errors 700, 716 and 717 are an illegal address, a misaligned one and a wrong address space.
INSERT INTO faults (process, kind, code, what, host, gpu, time_ns, place, source)
SELECT process_id,
    CASE WHEN error IN (700, 716, 717) THEN 'bad-access'
        WHEN error IN (214, 220) THEN 'hardware' ELSE 'cuda-error' END,
    error,
    CASE error WHEN 214 THEN 'an uncorrectable ECC error'
        WHEN 220 THEN 'an uncorrectable NVLink error' END,
    host, gpu, min(error_ns), error_api, 'dump'
FROM rings WHERE error GROUP BY process_id;

INSERT INTO faults (process, kind, host, gpu, time_ns, source)
SELECT id, 'ended', host, gpu, ended_ns, 'dump' FROM processes
WHERE state IN ('exited', 'killed', 'gone');

UPDATE verdicts SET time_ns = (
    SELECT coalesce(min(first_seen_ns) FILTER (WHERE first_process <> 'closed'),
        max(first_seen_ns), max(created_ns))
    FROM ranks WHERE verdict = verdicts.id AND NOT outdated);
