-- A core dump names a kernel that faulted. Where the dumps show that fault too, it adds the kernel
-- and its line. It ends its process by SIGABRT, which is no second fault.
-- After: dead_rank illegal_access reported_faults
CREATE TEMP TABLE job_cores AS
SELECT c.*, p.rank FROM core_faults c LEFT JOIN participants p ON p.process_id = c.process
WHERE p.rank NOT NULL OR c.verdict = :verdict;

UPDATE findings SET form = 'core', arguments = json_patch(findings.arguments, c.arguments)
FROM job_cores c
WHERE (findings.verdict, findings.kind, findings.source) = (:verdict, 'illegal-access', 'dump')
    AND c.kind = 'bad-access' AND c.rank IN (SELECT value FROM json_each(ranks));

-- The first fault, with the ranks that had the same in that second. A peer that died before may
-- have taken its memory along. A log may know the rank of a core dump that does not.
CREATE TEMP TABLE core_cause AS
WITH first AS (
    SELECT *, iif(kind = 'bad-access', 'illegal-access', 'job-error') AS finding FROM job_cores
    WHERE NOT EXISTS (SELECT 1 FROM job_findings WHERE form = 'core')
    ORDER BY time_ns, rowid LIMIT 1),
deaths_found AS (
    SELECT call, source, EXISTS (
        SELECT 1 FROM json_each(ranks) WHERE value IN (SELECT rank FROM job_cores)) AS is_own
    FROM job_findings WHERE kind = 'dead-rank' AND confidence <> 'possible')
SELECT finding, coalesce(
        (SELECT rank_set(rank) FROM job_cores
            WHERE (place, time_ns) IS (first.place, first.time_ns) AND rank NOT NULL GROUP BY NULL),
        (SELECT ranks FROM job_findings
            WHERE (kind, source, confidence, json_array_length(ranks)) = (finding, 'log', 'likely',
                1)),
        '[]') AS ranks,
    iif(EXISTS (SELECT 1 FROM members), coalesce((SELECT call FROM deaths_found WHERE is_own),
        (SELECT open_call FROM members WHERE rank = first.rank)),
        json_extract(arguments, '$.ep_call'))
        AS call,
    certain AND (SELECT min(place) = max(place) FROM job_cores) AS certain, arguments,
    kind = 'bad-access' AND EXISTS (SELECT 1 FROM deaths_found WHERE NOT is_own AND source = 'dump')
        AS after_a_death
FROM first;

DELETE FROM findings WHERE verdict = :verdict AND EXISTS (
    SELECT 1 FROM core_cause c
    WHERE source = 'log' AND (kind = finding OR confidence = 'possible')
        OR kind = 'dead-rank' AND EXISTS (
            SELECT 1 FROM json_each(findings.ranks) WHERE value IN (SELECT rank FROM job_cores)));

INSERT INTO findings (verdict, kind, form, ranks, call, confidence, source, arguments)
SELECT :verdict, finding, 'core', ranks, call,
    iif(certain AND NOT after_a_death, 'proven', 'likely'),
    'core-dump', json_set(arguments, '$.after_a_death', after_a_death)
FROM core_cause;
