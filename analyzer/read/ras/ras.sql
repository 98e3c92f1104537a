-- Takes a report of RAS in JSON, and gives it the words of the text.
CREATE TEMP TABLE IF NOT EXISTS raw_ranks (place, communicator, size, comm_rank, host, pid, device,
    is_missing, status, counts);
DELETE FROM raw_ranks;

WITH communicators AS MATERIALIZED (
    SELECT key AS place, value AS communicator, json_extract(value, '$.size') AS size,
        substr('0000000000000000' || lower(substr(json_extract(value, '$.hash'), 3)), -16) AS hash
    FROM document d, json_each(d.json, '$.communicators'))
INSERT INTO raw_ranks
SELECT place, printable(hash), size, json_extract(r.value, '$.rank'),
    printable(nullif(substr(json_extract(r.value, '$.host'), 1, 64), 'unknown')),
    nullif(CAST(json_extract(r.value, '$.pid') AS INT), -1),
    CAST(json_extract(r.value, '$.cuda_dev') AS INT), list.key, json_extract(r.value, '$.status'),
    json_extract(r.value, '$.collective_counts')
FROM communicators, json_each('["$.ranks", "$.missing_ranks"]') list,
    json_each(communicator, list.value) r;

UPDATE document SET refusal = CASE
    WHEN json_type(json, '$.communicators') IS NOT 'array' THEN 'it lists no communicators'
    WHEN EXISTS (SELECT 1 FROM raw_ranks WHERE size > 4096 AND typeof(size) = 'integer')
        THEN 'it is beyond the limit of 4096 ranks'
    WHEN EXISTS (
        SELECT 1 FROM raw_ranks WHERE communicator IS NULL OR comm_rank NOT BETWEEN 0 AND size - 1
            OR typeof(size) || typeof(comm_rank) || typeof(place) <> 'integerintegerinteger')
        THEN 'a rank or a communicator lacks its number' END;
DELETE FROM raw_ranks WHERE (SELECT refusal IS NOT NULL FROM document);

UPDATE recorder_files SET active = EXISTS (SELECT 1 FROM raw_ranks),
    time_ns = (SELECT iif(seconds BETWEEN 0 AND 4e9, seconds * 1000000000, NULL) FROM (
        SELECT 0 + strftime('%s', json_extract(json, '$.timestamp')) AS seconds FROM document)),
    ranks = (SELECT min(4096, max(max(size),
        count(DISTINCT json_array(host, pid, device)) FILTER (WHERE pid))) FROM raw_ranks)
WHERE id = (SELECT file FROM document);

-- State 7 is that of a communicator at work.
WITH ranks AS MATERIALIZED (
    SELECT *, coalesce(nullif(nullif(json_extract(status, '$.init_state'), 0), 7),
        nullif(nullif(json_extract(status, '$.async_error'), 0), 7)) AS error,
        CASE WHEN json_extract(status, '$.considered_dead') THEN 'dead'
            WHEN json_extract(status, '$.unresponsive') THEN 'silent' END AS absence,
        CASE WHEN is_missing THEN 'NOCOMM' WHEN json_extract(status, '$.abort_flag') THEN 'ABORT'
            WHEN json_extract(status, '$.finalize_called') OR json_extract(status, '$.destroy_flag')
            THEN 'FINALIZE' WHEN json_extract(status, '$.init_state') THEN 'INIT' END AS phase
    FROM raw_ranks),
facts AS (
    SELECT r.*, CASE c.key WHEN 'AllReduce' THEN 'all-reduce' WHEN 'AllGather' THEN 'all-gather'
            WHEN 'ReduceScatter' THEN 'reduce-scatter' ELSE lower(c.key) END AS fact,
        CAST(c.value AS INT) AS value
    FROM ranks r, json_each(counts) c
    WHERE c.key IN ('AllReduce', 'AllGather', 'ReduceScatter', 'Reduce', 'Broadcast')
    UNION ALL SELECT *, 'missing', absence FROM ranks WHERE absence IS NOT NULL
    UNION ALL SELECT *, 'status', phase FROM ranks WHERE absence IS NULL AND phase IS NOT NULL
    UNION ALL
    SELECT *, 'error', CASE error WHEN 1 THEN 'Unhandled CUDA error' WHEN 2 THEN 'System error'
        WHEN 3 THEN 'Internal error' WHEN 4 THEN 'Invalid argument' WHEN 5 THEN 'Invalid usage'
        WHEN 6 THEN 'Remote process error' ELSE 'Unexpected error' END
    FROM ranks WHERE error)
INSERT INTO ras_ranks
SELECT file, place, communicator, size, comm_rank, 1, host, pid, device, fact, value
FROM facts, (SELECT file FROM document);
