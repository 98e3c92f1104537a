-- Gives each recording a verdict: that of the dumps, logs or other recordings that it can be of, or
-- else one of its own. Its ranks become processes there.
-- After: recordings

-- Only the verdict on a job's processes numbers them as the recorders do.
CREATE TEMP TABLE traced AS
SELECT id AS verdict, incident, rank_count, time_ns, min(created_ns) - 2e9 AS born_ns,
    max(max(coalesce(seen_ns, 0), coalesce(gone_ns, 0))) AS last_ns
FROM verdicts JOIN ranks ON verdict = id WHERE group_id IS NULL GROUP BY id;

CREATE TEMP TABLE core_owners AS
SELECT f.id AS file, t.verdict, min(r.rank) AS rank
FROM recorder_files f CROSS JOIN traced t JOIN ranks r ON r.verdict = t.verdict
WHERE source = 'core-dump' AND coalesce(f.time_ns BETWEEN born_ns AND last_ns + 600e9, TRUE)
    AND iif(f.pid, (f.pid, f.host) = (r.pid, r.host), (r.error OR r.exit_code = 6) AND EXISTS (
        SELECT 1 FROM core_kernels WHERE file = f.id AND r.gpu GLOB printf('*:%02x:*', gpu_bus)))
GROUP BY f.id, t.verdict HAVING count(*) = 1;

-- The time of RAS is local, so it may be off by any zone's offset.
CREATE TEMP VIEW recording_fits AS
SELECT r.id, t.verdict, t.incident > 0 AS is_troubled, abs(r.time_ns - t.time_ns) AS apart_ns
FROM recordings r, traced t WHERE CASE source
    WHEN 'flight-recorder' THEN size <= rank_count AND since_ns <= last_ns
        AND r.time_ns BETWEEN born_ns AND last_ns + 60e9
    WHEN 'ras' THEN EXISTS (
        SELECT 1 FROM recorded JOIN ras_ranks USING (file)
        WHERE recording = r.id AND communicator IN (
            SELECT communicator FROM communicators WHERE verdict = t.verdict))
        OR size = rank_count AND NOT EXISTS (
            SELECT 1 FROM recorded JOIN ras_ranks USING (file) WHERE recording = r.id)
    ELSE EXISTS (
        SELECT 1 FROM recorded JOIN core_owners USING (file)
        WHERE (recording, verdict) = (r.id, t.verdict)) END
UNION ALL
SELECT r.id, v.id, FALSE, abs(r.time_ns - v.time_ns)
FROM recordings r, verdicts v LEFT JOIN log_job j ON j.verdict = v.id
WHERE v.run_id IS NULL AND (several_groups OR mixed_groups) IS NOT TRUE
    AND coalesce(size = j.rank_count, size >= v.rank_count, TRUE)
    AND coalesce(abs(r.time_ns - v.time_ns) <= 3600e9 * iif(source = 'ras', 15, 1), TRUE)
    AND (SELECT count(*) <= 1 FROM log_job);

-- One recorder after another, so that the next can join the verdicts of those before. Of several
-- recordings that fit a verdict, the newest joins it.
CREATE TEMP TABLE turns (source);
CREATE TEMP TRIGGER join_verdicts AFTER INSERT ON turns BEGIN
    UPDATE recordings SET verdict = chosen.verdict FROM (
        SELECT id, verdict,
            row_number() OVER (PARTITION BY verdict ORDER BY time_ns DESC, id) AS claim
        FROM (SELECT id, f.verdict, time_ns, row_number() OVER (
                PARTITION BY id ORDER BY is_troubled DESC, apart_ns, f.verdict) AS choice
            FROM recording_fits f JOIN recordings USING (id) WHERE source = new.source)
        WHERE choice = 1) AS chosen
    WHERE chosen.id = recordings.id AND claim = 1;

    UPDATE recordings SET verdict = apart.verdict FROM (
        SELECT id, (SELECT coalesce(max(id), 0) FROM verdicts)
            + row_number() OVER (ORDER BY time_ns DESC, id) AS verdict
        FROM recordings WHERE source = new.source AND verdict IS NULL
        ORDER BY time_ns DESC, id LIMIT 64) AS apart
    WHERE apart.id = recordings.id;

    INSERT OR IGNORE INTO verdicts (id)
    SELECT verdict FROM recordings WHERE source = new.source AND verdict;
    UPDATE verdicts SET rank_count = coalesce(nullif(size, 0), rank_count),
        time_ns = coalesce(verdicts.time_ns, iif(source = 'ras', NULL, recordings.time_ns))
    FROM recordings WHERE (source, verdict) = (new.source, verdicts.id) AND run_id IS NULL;
END;
INSERT INTO turns VALUES ('flight-recorder'), ('ras'), ('core-dump');

UPDATE recorder_files SET verdict = (
    SELECT verdict FROM recorded JOIN recordings ON recordings.id = recording
    WHERE file = recorder_files.id);

INSERT INTO warnings
SELECT NULL, sentence('recorders.apart', json_object('name', printable(min(name)),
    'left_out', count(*) - count(verdict)))
FROM recorder_files WHERE verdict IS NULL OR verdict NOT IN (SELECT verdict FROM traced)
    AND (SELECT count(*) > 1 FROM verdicts)
GROUP BY NULL;

-- A row gives a rank of a verdict a process, or adds to what is known of the one that it has.
CREATE TEMP TABLE seatings (verdict, rank, job_rank, host, pid, source);
CREATE TEMP TRIGGER seat AFTER INSERT ON seatings BEGIN
    INSERT OR IGNORE INTO group_ranks
    SELECT new.verdict, new.rank, coalesce(max(id), 0) + 1 FROM processes;
    INSERT OR IGNORE INTO processes (id, source)
    SELECT process, new.source FROM group_ranks WHERE (verdict, rank) = (new.verdict, new.rank);
    UPDATE processes SET job_rank = coalesce(job_rank, new.job_rank),
        host = coalesce(host, new.host), pid = coalesce(pid, new.pid)
    WHERE id = (SELECT process FROM group_ranks WHERE (verdict, rank) = (new.verdict, new.rank));
END;
