-- With no other cause, the first error that came before any wait is the cause. A weak one, such as
-- any exception, may have been caught, and surely was if the log goes on for long.
-- After: dead_rank recorded_faults reported_faults
INSERT INTO findings (verdict, kind, form, ranks, confidence, source, arguments)
SELECT :verdict, iif(printed_rank IS NOT NULL AND library IS NULL, 'dead-rank', 'job-error'),
    'stated', iif(l.rank IS NULL, '[]', json_array(l.rank)), iif(weak, 'possible', 'likely'), 'log',
    json_object('place', name || ':' || line, 'what', what, 'host', host, 'weak', weak,
        'no_waits', NOT EXISTS (SELECT 1 FROM job_edges))
FROM log_lines l JOIN log_files f ON f.id = file LEFT JOIN participants USING (rank), job
WHERE verdict = :verdict AND meaning = 'failure' AND NOT (weak AND line + 10000 < lines)
    AND NOT EXISTS (SELECT 1 FROM logged_waits w WHERE w.file = l.file AND w.line < l.line)
    AND NOT EXISTS (SELECT 1 FROM job_findings WHERE observed
        AND (weak OR (kind, source) <> ('lost-signal', 'log')))
    AND coalesce((SELECT job.incident OR total(exit_code) FROM members GROUP BY NULL), TRUE)
ORDER BY weak, l.id LIMIT 1;
