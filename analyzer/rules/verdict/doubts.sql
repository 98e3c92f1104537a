-- What no root cause accounts for, the gravest first, each with the evidence that would decide it.
CREATE TEMP TABLE doubts (summary TEXT, needs TEXT);

INSERT INTO doubts
SELECT printf('%s waited for %s, with no usable dump.', rank_text(rank_set(rank)),
        iif(count(peer), rank_text(rank_set(peer)), 'a peer, perhaps ' || rank_text(missing))),
    printf('The dump of %s. ', rank_text(iif(count(peer), rank_set(peer), missing)))
        || 'On that node, `eptrace dump` saves the rings that a job left behind.'
FROM job_waits, job
WHERE NOT job.complete AND (peer IS NULL OR peer NOT IN (SELECT rank FROM members)) GROUP BY NULL;

INSERT INTO doubts
SELECT printf('%s held up call %d, being stuck in call %d of another group.',
        rank_text(rank_set(rank)), min(call), min(other_call)),
    'The verdict on that group.'
FROM detained GROUP BY NULL;

INSERT INTO doubts
SELECT printf('call %d was made while call %d was still pending, and the job then failed. ',
        call, call - 1) || 'Many libraries allow a group only one pending call.',
    printf('A run that completes call %d before it makes the next.', call - 1)
FROM job CROSS JOIN job_calls
WHERE (job.incident OR job.harmed) AND while_pending
    AND call >= (SELECT min(calls_ended) FROM members) - 1
ORDER BY call LIMIT 1;

INSERT INTO doubts
SELECT printf('%s waited, from call %d on, and the dumps do not show why.',
        rank_text(rank_set(rank)), min(waited_in)),
    CASE WHEN NOT min(probed)
            THEN 'Device events, which say what each kernel waits for: see `eptrace doctor`.'
        WHEN EXISTS (SELECT 1 FROM members WHERE NOT intact OR NOT checksummed OR outdated)
            THEN 'Whole snapshots of all ranks, taken during the wait by `eptrace run`.'
        ELSE 'What the awaited ranks were doing: add --on-dump with a stack dumper, '
            || 'and a larger --ring-size.' END
FROM members WHERE waited_in GROUP BY NULL;

INSERT INTO doubts
SELECT printf('%s failed with CUDA error %d%s, and no rank is seen to have waited.',
        rank_text(rank_set(rank)), error, ' in call ' || min(open_call)),
    'The job''s log and the node''s kernel log, which name a failed assertion or an Xid: '
        || 'pass them to analyze too.'
FROM members WHERE error GROUP BY error;

INSERT INTO doubts
SELECT printf('the output of call %d was wrong, with %s masked since call %d.', wrong_call,
        rank_text(rank_set(peer)), min(call)),
    'A run in which no rank is masked. An earlier verdict may say why this one was.'
FROM job, job_masks WHERE masked AND call <= wrong_call GROUP BY NULL;

WITH wrong_output AS (
    SELECT wrong_call,
        (SELECT count(first_event) FROM job_calls WHERE call = job.wrong_call) = rank_count
            AND (SELECT min(intact) FROM members)
            AND NOT EXISTS (SELECT 1 FROM job_anomalies) AS signals_were_right
    FROM job WHERE wrong_call)
INSERT INTO doubts
SELECT printf('the output of call %d was wrong, ', wrong_call) || iif(signals_were_right,
        'but every signal was right. That leaves a race inside a kernel, '
            || 'such as a missing fence, or a fault in the program''s own buffers.',
        'and the dumps do not show all of its signals.'),
    iif(signals_were_right,
        'A run under compute-sanitizer --tool racecheck, '
            || 'and one with another algorithm or a newer library.',
        'Device events of all ranks for that call: see `eptrace doctor`, '
            || 'and stop the job at the first wrong output.')
FROM wrong_output;

INSERT INTO doubts
SELECT summary, 'Whole snapshots of all ranks, taken at the first fault by `eptrace run`.'
FROM job_findings WHERE confidence = 'possible';

INSERT INTO doubts
SELECT printf('%s never finished call %d, and %s not waiting for a peer.',
        rank_text(rank_set(rank)), min(open_call), plural(count(*), 'was', 'were')),
    'Where the kernel is stuck, from cuda-gdb. '
FROM members, job WHERE job.still_hung AND open_call >= calls_ended AND NOT closed GROUP BY NULL;

INSERT INTO doubts
SELECT printf('%s died, and no rank is seen to have waited for %s.', rank_text(rank_set(rank)),
        plural(count(*), 'it', 'them')),
    'The job''s log: pass it to analyze too.'
FROM members, job
WHERE job.incident AND has_ended AND NOT closed AND NOT told_to_stop
    AND (open_call OR process = 'killed')
GROUP BY NULL;

INSERT INTO doubts
SELECT 'calls were captured into a graph, and its replays were not seen.',
    'Launch events: run with the launch layer, and see `eptrace doctor`.'
FROM verdicts
WHERE id = :verdict AND coalesce(layers, 'api') = 'api'
    AND EXISTS (SELECT 1 FROM members WHERE captures)
    AND NOT EXISTS (SELECT 1 FROM job_calls WHERE graph);

INSERT INTO doubts
SELECT 'no dispatch or combine was traced.',
    'A run that makes calls; `eptrace doctor` says what can be traced here.'
FROM job WHERE last_call IS NULL;

INSERT INTO doubts
SELECT 'nothing is wrong in the dumps that could be read, but they are not all there.',
    printf('The dump of %s.', rank_text(missing))
FROM job WHERE NOT complete;

INSERT INTO doubts
SELECT 'nothing is wrong in what could be read, but some of the evidence is lost.',
    printf('A whole dump of %s.', rank_text(rank_set(rank)))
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
SELECT printf('call %d changes the handle after an odd number of calls, ', min(call))
        || 'which is unsafe in a library that keeps a parity for each handle. '
        || 'The banks that this one uses were not seen.',
    'The banks, from the launches or the kernels of a known build: see `eptrace doctor`.'
FROM steps WHERE unsafe GROUP BY NULL;
