-- A doubt makes a verdict without a root cause inconclusive. Beside a hazard that did no harm, it
-- still says what is needed to explain why the job stopped.
-- After: doubts recorders symptoms
UPDATE verdicts SET (summary, needs) = (
    SELECT sentence(name, arguments), sentence(name || '.needs', arguments)
    FROM doubts ORDER BY gravity DESC, rowid)
WHERE id = :verdict
    AND (root_cause IS NULL OR (SELECT job.stopped AND NOT observed FROM root, job));

UPDATE verdicts SET status = CASE WHEN root_cause THEN 'fault'
    WHEN needs IS NOT NULL THEN 'inconclusive' ELSE 'clean' END
WHERE id = :verdict;

UPDATE verdicts SET summary = coalesce(
    (SELECT sentence('idle', arguments) FROM idle),
    (SELECT sentence('shut-down', arguments) FROM shutdown),
    sentence('clean', json_object(
        'slow', EXISTS (SELECT 1 FROM members WHERE first_reason = 'hang')
            AND (group_id IS NOT NULL OR id IN (SELECT verdict FROM streams WHERE moved_on)),
        'no_group', group_id IS NULL, 'probed', layers LIKE '%device%',
        'failed', json((SELECT rank_set(rank) FROM members WHERE exit_code AND NOT told_to_stop)),
        'uneven', (SELECT min(calls_made) <> max(calls_made) FROM members))))
WHERE id = :verdict AND status = 'clean';
