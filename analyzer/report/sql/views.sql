-- What the text, the JSON and the page have in common, so that they cannot disagree.

-- When each incident was, and what all commands call its run and group.
CREATE TEMP VIEW IF NOT EXISTS titles AS
SELECT id AS verdict, strftime('%Y-%m-%dT%H:%M:%SZ', seconds, 'unixepoch') AS time,
    datetime(seconds, 'unixepoch') || ' UTC' AS time_text, run_name, group_name, printable(coalesce(
        'run ' || run_name || printf('%s%s', ', group ' || group_name,
            ', incident ' || nullif(incident, 0)),
        (SELECT 'the logs from ' || title FROM log_job WHERE verdict = id),
        (SELECT 'the files from ' || name FROM recorder_files WHERE verdict = v.id),
        'the logs')) AS title
FROM (SELECT *, substr(run_id, 1, 8) AS run_name,
    substr(ltrim(substr(group_id, 1, 15), '0') || substr(group_id, 16), 1, 8) AS group_name,
    coalesce(time_ns, (SELECT min(time_ns) FROM dumps WHERE verdict = v.id)) / 1000000000 AS seconds
    FROM verdicts v) v;

-- Only a check of every rank's output, from the hazard's call on, shows that it did no harm.
CREATE TEMP VIEW IF NOT EXISTS causes AS
SELECT f.*, printf('%s (%s%s)', replace(kind, '-', ' '), confidence, CASE WHEN observed THEN ''
    WHEN rank_count = (SELECT count(*) FROM ranks WHERE verdict = v.id AND outputs_checked)
        AND EXISTS (SELECT 1 FROM calls WHERE verdict = v.id AND call >= f.call AND wrong = 0)
        THEN '; a hazard that did no visible harm this time'
    ELSE '; a hazard, and the unchecked output may be wrong' END) AS headline
FROM verdicts v JOIN findings f ON f.id = v.root_cause;

-- Where each rank of a verdict with suspects runs. A database of release 0.1 has no processes.
CREATE TEMP TABLE IF NOT EXISTS identities AS
SELECT verdict, rank, printable(coalesce(r.host, p.host)) AS host, job_rank, kernels,
    printable(coalesce(r.gpu, p.gpu)) AS gpu, nullif(coalesce(r.pid, p.pid), 0) AS pid
FROM (SELECT verdict, rank FROM ranks UNION SELECT verdict, rank FROM group_ranks)
    LEFT JOIN ranks r USING (verdict, rank) LEFT JOIN group_ranks g USING (verdict, rank)
    LEFT JOIN processes p ON p.id = g.process
WHERE verdict IN (SELECT id FROM verdicts WHERE suspects <> '[]');

-- Each rank's newest marks, and as rank NULL those of a victim in the call that a verdict turns on.
CREATE TEMP TABLE IF NOT EXISTS rank_marks AS
WITH turns AS (
    SELECT v.id, v.suspects, json_extract(arguments, '$.communicator') AS communicator,
        iif(form = 'marks', json_extract(arguments, '$.at'), call) AS call
    FROM verdicts v JOIN findings f ON f.id = root_cause WHERE form IS 'marks' OR call
    UNION ALL
    SELECT * FROM (SELECT v.id, v.suspects, scope, number FROM verdicts v
        JOIN group_ranks g ON g.verdict = v.id JOIN wait_edges e USING (process)
        WHERE channel = 'nccl' AND stuck AND op NOT IN ('send', 'receive') ORDER BY since_ns)),
witnesses AS (
    SELECT *, (SELECT rank FROM marks m WHERE (verdict, communicator) IS (t.id, t.communicator)
        AND m.call BETWEEN 1 AND t.call AND rank NOT IN (SELECT value FROM json_each(t.suspects))
        ORDER BY m.call DESC) AS witness
    FROM turns t WHERE id IN (SELECT verdict FROM marks) GROUP BY id),
held AS (
    SELECT verdict, rank, place, name, number, 0 FROM marks WHERE call = 0
    UNION ALL
    SELECT verdict, NULL, place, name, iif(last_call >= w.call OR NOT EXISTS (SELECT 1 FROM marks n
        WHERE (verdict, communicator, name, rank) IS (id, w.communicator, m.name, witness)
            AND n.call > m.call), number, NULL), max(m.call + last_call)
    FROM witnesses w JOIN marks m ON (verdict, rank) = (id, witness)
    WHERE m.communicator IS w.communicator AND m.call BETWEEN 1 AND w.call
    GROUP BY verdict, name ORDER BY place)
SELECT verdict, rank, json_group_object(printable(name), number) AS object,
    group_concat(printf('%s %,d', printable(name), number), ', ') AS text
FROM held WHERE number + length(name) IS NOT NULL GROUP BY verdict, rank;

-- What the process of each rank gave its streams to do.
CREATE TEMP VIEW IF NOT EXISTS rank_launches AS
SELECT g.verdict, g.rank, l.id, time_ns, l.stream, graph, state, kind, name, op, communicator,
    bytes, held OR halted AS held, CASE kind
    WHEN 'collective' THEN printf('NCCL %s%s', op, ' ' || number)
    WHEN 'ep' THEN printf('call%s (%s)', ' ' || number, op)
    WHEN 'wait' THEN 'wait for stream ' || peer
    ELSE kind END AS what
FROM group_ranks g CROSS JOIN group_ranks p USING (process)
    CROSS JOIN launches l ON (l.verdict, l.rank) = (p.verdict, p.rank)
    JOIN streams s ON (s.verdict, s.rank, s.stream) = (l.verdict, l.rank, l.stream)
    JOIN process_rings r ON (r.verdict, r.rank) = (l.verdict, l.rank);

-- A row for each suspect, as its first dump of the incident found it. Its stack is the first one
-- that --on-dump printed, in the form of py-spy or gdb, or else the supervisor's own.
CREATE TEMP TABLE IF NOT EXISTS suspect_ranks AS
WITH RECURSIVE named AS (
    SELECT v.id AS verdict, s.value AS rank, f.kind IS 'late-rank' AS is_late, f.call AS fault_call
    FROM verdicts v LEFT JOIN findings f ON f.id = root_cause, json_each(v.suspects) s),
-- Dumps of release 0.1 have only the launcher's variables. A number that several ranks have was
-- inherited from their parent.
job_ranks AS (
    SELECT verdict, rank, job_rank, min(choice) FROM (SELECT * FROM (
        SELECT verdict, rank, job_rank, -1 AS choice FROM identities WHERE job_rank IS NOT NULL
        UNION ALL
        SELECT verdict, rank, f.value + 0, k.key
        FROM json_each('["env.RANK", "env.OMPI_COMM_WORLD_RANK", "env.SLURM_PROCID"]') k, facts f
        WHERE verdict IN (SELECT verdict FROM named) AND f.key = k.value AND f.value GLOB '[0-9]*')
    GROUP BY verdict, choice, job_rank HAVING count(*) = 1) GROUP BY verdict, rank),
outputs AS (
    SELECT verdict, rank, min(ordinal), title.key AS choice,
        substr(notes, instr(notes, title.value), 16384) || char(10) AS text
    FROM named JOIN dumps USING (verdict, rank), json_each('["on-dump:\n", "python:\n"]') title
    WHERE instr(notes, title.value) GROUP BY verdict, rank, choice),
lines (verdict, rank, choice, line, rest, frames) AS (
    SELECT verdict, rank, choice, '', text, '[]' FROM outputs
    UNION ALL
    SELECT verdict, rank, choice, substr(rest, 1, instr(rest, char(10)) - 1),
        substr(rest, instr(rest, char(10)) + 1),
        iif(line GLOB ' * (*:[0-9]*)' OR line GLOB '#[0-9]* *(*',
            json_insert(frames, '$[#]', printable(trim(line))), frames)
    FROM lines WHERE line GLOB '[ #]*' OR frames = '[]' AND rest <> ''),
stacks AS (
    SELECT verdict, rank, frames AS stack, max(length(frames) - choice * 1e6) FROM lines
    WHERE frames <> '[]' GROUP BY verdict, rank),
-- Child processes and frames that only a compilation has. Compiled code has frames of dynamo,
-- inductor and Triton's driver too.
compiler (sign) AS (VALUES ('(nvcc) state'), ('(cicc) state'), ('(ptxas) state'), ('(ninja) state'),
    ('(cc1plus) state'), ('(cc1) state'), ('(torch/_dynamo/convert_frame.py'),
    ('"compile (triton/'), ('"compile_fx_inner ('), ('(torch/utils/cpp_extension.py')),
-- A late rank stands on the host: a persistent kernel or an early receive on its GPU is no clue.
work AS (
    SELECT verdict, rank, min(what) = max(what) AND op IS NOT NULL AS in_one, what
    FROM named JOIN rank_launches USING (verdict, rank)
    WHERE held AND state IN ('entered', 'candidate') AND kind NOT IN ('graph', 'wait')
    GROUP BY verdict, rank HAVING NOT is_late)
SELECT verdict, rank, j.job_rank, i.host, i.gpu, i.pid, kernels, coalesce(stack, (
        SELECT frames FROM group_ranks g JOIN flight_waits w USING (process)
            JOIN flight_stacks s ON s.id = w.stack
        WHERE (g.verdict, g.rank) = (named.verdict, named.rank))) AS stack,
    printable(coalesce(
        iif(in_one, 'in ' || work.what, (
            SELECT plural(count(*), 'at the kernel ', 'at one of the kernels ')
                || group_concat(value, ', ') FROM json_each(kernels) WHERE NOT in_one)),
        (SELECT printf('%s call %d%s%s', CASE WHEN n IS NOT open_call OR closed THEN 'after making'
                WHEN probed AND open_phase IS NULL THEN 'before' ELSE 'in' END, n,
                ' (' || op || ')', iif(n > fault_call, ' by the time of its dump', ''))
            FROM (SELECT min(coalesce(open_call, first_calls_made), first_calls_made) AS n)
                LEFT JOIN calls c ON (c.verdict, c.rank, c.call) = (r.verdict, r.rank, n) WHERE n),
        (SELECT 'after enqueuing ' || what FROM rank_launches
            WHERE (verdict, rank, kind) = (r.verdict, r.rank, 'collective') ORDER BY id DESC),
        iif(first_calls_made = 0, 'before it first communicated', NULL))) AS stood,
    EXISTS (SELECT 1 FROM compiler WHERE instr(printf('%s%s', stack, (SELECT notes FROM dumps
        WHERE (verdict, rank) = (r.verdict, r.rank) ORDER BY ordinal)), sign)) AS compiling
FROM named LEFT JOIN identities i USING (verdict, rank) LEFT JOIN ranks r USING (verdict, rank)
    LEFT JOIN stacks USING (verdict, rank) LEFT JOIN work USING (verdict, rank)
    LEFT JOIN job_ranks j USING (verdict, rank) ORDER BY verdict, rank;

-- The nodes that hold a suspect, with all of the verdict's ranks there.
CREATE TEMP TABLE IF NOT EXISTS suspect_nodes AS
SELECT verdict, i.host, rank_set(s.rank) AS suspects, rank_set(i.rank) AS ranks,
    rank_set(iif(s.rank IS NULL, i.rank, NULL)) AS others
FROM identities i LEFT JOIN suspect_ranks s USING (verdict, rank) WHERE i.host IS NOT NULL
GROUP BY verdict, i.host HAVING count(s.rank) ORDER BY verdict, min(s.rank);

-- A verdict in one line.
CREATE TEMP VIEW IF NOT EXISTS digests AS
SELECT t.verdict, printable(printf('%s%s: %s%s', title, ', ' || time_text,
    coalesce(headline || ', ' || rank_text(ranks) || coalesce(', call ' || call, ''), status),
    (SELECT ', on ' || min(host) || iif(count(*) > 1, ' and others', '')
        FROM suspect_nodes WHERE verdict = v.id))) AS digest
FROM verdicts v JOIN titles t ON t.verdict = v.id LEFT JOIN causes c ON c.id = root_cause;

-- `distance` counts launches from where a stream stands: back through those that ended, or ahead.
CREATE TEMP VIEW IF NOT EXISTS launch_rows AS
SELECT verdict, rank, id, time(time_ns / 1000000000, 'unixepoch')
        || printf('.%06d', time_ns / 1000 % 1000000) AS time, stream, graph, state,
    what || coalesce(printf(', %d bytes, communicator ', bytes) || substr(communicator, 1, 8), '')
        AS what, printable(name) AS kernel, row_number() OVER (
        PARTITION BY verdict, rank, iif(state = 'ended', -1, stream), kind = 'collective'
        ORDER BY iif(state = 'ended', -id, id)) AS distance
FROM rank_launches;

CREATE TEMP VIEW IF NOT EXISTS peer_waits AS
SELECT verdict, peer, sum(total_ns) / sum(calls) AS mean_ns, sum(total_ns) / count(*) AS total_ns,
    max(max_ns) AS max_ns, 100 * sum(times_last) / sum(calls) AS last_percent
FROM wait_times WHERE rank <> peer AND calls > 0 GROUP BY verdict, peer;

-- A peer that stands out from the median and from the next; below a millisecond it is noise. Where
-- ranks were stuck, the waits that ended are longest for a victim, so only a culprit may be named.
CREATE TEMP VIEW IF NOT EXISTS stragglers AS
SELECT verdict, peer AS rank FROM (
    SELECT *, row_number() OVER slowest AS place, lead(mean_ns) OVER slowest AS next_ns,
        lead(mean_ns, peers / 2) OVER slowest AS median_ns,
        lead(total_ns, peers / 2) OVER slowest AS median_total_ns
    FROM (SELECT *, count(*) OVER (PARTITION BY verdict) AS peers FROM peer_waits)
    WINDOW slowest AS (PARTITION BY verdict ORDER BY mean_ns DESC))
JOIN verdicts v ON v.id = verdict
WHERE place = 1 AND mean_ns >= max(2 * median_ns, 1.5 * next_ns)
    AND total_ns >= median_total_ns + 1e6
    AND (waiters = '[]' OR root_cause AND peer IN (SELECT value FROM json_each(suspects)));
