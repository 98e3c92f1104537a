-- What other recorders add to a verdict's coverage, and what they say of a job without a fault.
-- After: wording
UPDATE verdicts SET seen = sentence('recorders.seen', json_object(
        'dumps', iif(run_id IS NULL, NULL, rtrim(seen, '.')), 'flights', flights, 'size',
        rank_count, 'reports', reports, 'cores', cores)),
    summary = iif(status = 'clean' AND run_id IS NULL,
        sentence('recorders.clean', json_object('flights', flights, 'gloo', gloo)), summary)
FROM (SELECT verdict, nullif(count(DISTINCT rank), 0) AS flights,
    nullif(sum(source = 'ras'), 0) AS reports, nullif(sum(source = 'core-dump'), 0) AS cores,
    max((SELECT backend = 'gloo' FROM flight_entries WHERE file = id)) AS gloo FROM recorder_files
    GROUP BY verdict)
WHERE id = verdict;
UPDATE verdicts SET seen = upper(substr(seen, 1, 1)) || substr(seen, 2)
WHERE id IN (SELECT verdict FROM recorder_files);
