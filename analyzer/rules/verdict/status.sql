-- A doubt makes a verdict without a root cause inconclusive. Beside a hazard that did no harm, it
-- still says what is needed to explain why the job stopped.
UPDATE verdicts SET (summary, needs) = (SELECT summary, needs FROM doubts ORDER BY rowid)
WHERE id = :verdict
    AND (root_cause IS NULL OR (SELECT job.stopped AND NOT observed FROM root, job));

UPDATE verdicts SET status = CASE WHEN root_cause THEN 'fault'
    WHEN needs IS NOT NULL THEN 'inconclusive' ELSE 'clean' END
WHERE id = :verdict;

UPDATE verdicts SET summary = CASE
    WHEN EXISTS (SELECT 1 FROM members WHERE first_reason = 'hang')
        THEN 'a call took longer than the hang timeout, and then ended by itself.'
    WHEN layers LIKE '%device%'
        THEN 'no poll took a wrong signal, no wait failed, and no hazard was found.'
    ELSE 'the ranks made the same calls, none hung, and no hazard was found in them.' END
WHERE id = :verdict AND status = 'clean';

UPDATE findings SET advice = (SELECT advice FROM kinds WHERE kind = findings.kind)
WHERE verdict = :verdict;

-- Summaries are written without their capital, since many begin with rank_text().
UPDATE verdicts SET summary = upper(substr(summary, 1, 1)) || substr(summary, 2)
WHERE id = :verdict;
UPDATE findings SET summary = upper(substr(summary, 1, 1)) || substr(summary, 2)
WHERE verdict = :verdict;
UPDATE symptoms SET summary = upper(substr(summary, 1, 1)) || substr(summary, 2)
WHERE verdict = :verdict;
