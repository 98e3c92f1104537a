-- Takes a Flight Recorder dump, which is the document's $.value. An entry's frames are an index
-- into $.shared if it was a pickle, and are there in full if a user has turned that into JSON.
CREATE TEMP TABLE IF NOT EXISTS raw_entries (record, name, group_name, description, group_id,
    number,
    p2p_number, sizes, dtype, state, retired, created_ns, started_ns, completed_ns, timeout_ms,
    frames);
CREATE TEMP TABLE IF NOT EXISTS raw_stacks (key PRIMARY KEY, frames, line);
DELETE FROM raw_entries;
DELETE FROM raw_stacks;

INSERT INTO raw_entries
SELECT json_extract(value, '$.record_id'), lower(json_extract(value, '$.profiling_name')),
    json_extract(value, '$.process_group[0]'), json_extract(value, '$.process_group[1]'),
    json_extract(value, '$.pg_id'), json_extract(value, '$.collective_seq_id'),
    json_extract(value, '$.p2p_seq_id'), json_extract(value, '$.input_sizes'),
    json_extract(value, '$.input_dtypes[0]'), json_extract(value, '$.state'),
    json_extract(value, '$.retired'), json_extract(value, '$.time_created_ns'),
    json_extract(value, '$.time_discovered_started_ns'),
    json_extract(value, '$.time_discovered_completed_ns'), json_extract(value, '$.timeout_ms'),
    json_extract(value, '$.frames')
FROM document d, json_each(d.json, '$.value.entries') LIMIT 100001;

UPDATE document SET refusal = CASE
    WHEN (json_extract(json, '$.value.version') GLOB '2.*') IS NOT TRUE
        THEN 'its format is not of version 2'
    WHEN (SELECT count(*) > 100000
        FROM raw_entries) THEN 'it is beyond the limit of 100,000 entries'
    WHEN EXISTS (
        SELECT 1 FROM raw_entries WHERE name + group_name IS NULL
            OR typeof(record) || typeof(number) || typeof(created_ns) <> 'integerintegerinteger'
            OR min(record, number, created_ns) < 0 OR max(record, number, created_ns) > 4e18)
        THEN 'an entry lacks its name, its group, its numbers or its time' END;
DELETE FROM raw_entries WHERE (SELECT refusal IS NOT NULL FROM document);

UPDATE recorder_files SET active = EXISTS (SELECT 1 FROM raw_entries)
    OR EXISTS (SELECT 1 FROM document d, json_each(d.json, '$.value.pg_status'))
WHERE id = (SELECT file FROM document);

-- Gloo lists all its groups under the name '', each in place of the one before. That still shows
-- some ranks of the job.
INSERT OR IGNORE INTO flight_groups
SELECT file, printable(substr(name, 1, 100)), json(ranks) FROM (
    SELECT file, key AS name, json_extract(value, '$.ranks') AS ranks
    FROM document d, json_each(d.json, '$.value.pg_config') LIMIT 4096)
WHERE json_array_length(ranks) AND NOT EXISTS (
    SELECT 1 FROM json_each(ranks) WHERE type <> 'integer' OR value NOT BETWEEN 0 AND 4095
        OR key > 4095);

-- Frames are written as the supervisor's are: a package's file by its path from there, others by
-- their names.
WITH stacks (key, frames) AS MATERIALIZED (
    SELECT key, value FROM document d, json_each(d.json, '$.shared')
    UNION ALL SELECT DISTINCT frames, frames FROM raw_entries WHERE typeof(frames) = 'text'),
frames AS MATERIALIZED (
    SELECT s.key, f.key AS depth, json_extract(f.value, '$.filename') AS path,
        json_extract(f.value, '$.name') AS name, json_extract(f.value, '$.line') AS line
    FROM stacks s, json_each(s.frames) f WHERE f.key < 64),
worded AS (
    SELECT key, depth, printable(printf('%.100s (%.200s:%d)', name, CASE
            WHEN instr(path, '-packages/') THEN substr(path, instr(path, '-packages/') + 10)
            WHEN is_torch THEN substr(path, instr(path, '/torch/') + 1)
            ELSE substr(path, length(rtrim(path, replace(path, '/', ''))) + 1) END, line)) AS frame,
        NOT is_torch AND (path GLOB '*.py' OR path GLOB '<*>') AS is_own
    FROM (SELECT key, depth, name, line, substr(path, -1000) AS path,
        instr(path, '-packages/torch/') OR instr(path, '/torch/distributed/')
            OR instr(path, '/torch/_') OR instr(path, '/torch/nn/') AS is_torch FROM frames)
    ORDER BY key, depth)
INSERT INTO raw_stacks
SELECT key, json_group_array(frame),
    json_extract(json_group_array(frame) FILTER (WHERE is_own), '$[0]')
FROM worded GROUP BY key;
INSERT OR IGNORE INTO flight_stacks (frames, line) SELECT frames, line FROM raw_stacks;

-- Names are such as nccl:_allgather_base and nccl:recv 3<-0.
INSERT OR IGNORE INTO flight_entries
SELECT file, record, printable(backend), printable(substr(group_name, 1, 100)),
    CAST(group_id AS INT), description IS 'default_pg', CASE
        WHEN op GLOB 'send*' THEN 'send' WHEN op GLOB 'recv*' THEN 'receive'
        WHEN op = 'coalesced' THEN 'batch' WHEN op GLOB '*oop' THEN 'part'
        WHEN op GLOB '*barrier*' THEN 'barrier' WHEN op GLOB '*allreduce*' THEN 'all-reduce'
        WHEN op GLOB '*reducescatter*' THEN 'reduce-scatter'
        WHEN op GLOB '*allgather*' THEN 'all-gather' WHEN op GLOB '*alltoall*' THEN 'all-to-all'
        ELSE printable(op) END,
    number, CAST(p2p_number AS INT),
    iif(op GLOB '* *[0-9][-<][->][0-9]*',
        CAST(substr(op, length(rtrim(op, '0123456789')) + 1) AS INT), NULL),
    iif(length(sizes) < 200 AND json_valid(sizes) AND op NOT GLOB '*coalesced', sizes, NULL),
    printable(substr(dtype, 1, 40)),
    CASE WHEN state = 'completed' THEN 'ended' WHEN retired AND backend = 'gloo' THEN 'retired'
        WHEN retired THEN 'failed' WHEN state = 'started' THEN state ELSE 'enqueued' END,
    retired IS TRUE, created_ns, iif(seen_ns BETWEEN 1 AND 4e18, CAST(seen_ns AS INT), NULL),
    iif(timeout_ms BETWEEN 1 AND 1e12, CAST(timeout_ms AS INT) * 1000000, NULL),
    (SELECT f.id FROM raw_stacks s JOIN flight_stacks f USING (frames) WHERE s.key = e.frames)
FROM (SELECT *, substr(name, 1, min(instr(name, ':') - 1, 20)) AS backend,
    replace(substr(name, instr(name, ':') + 1, 60), '_', '') AS op,
    iif(completed_ns, completed_ns, started_ns) AS seen_ns FROM raw_entries) e,
    (SELECT file FROM document);
