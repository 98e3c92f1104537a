-- What other recorders add to a verdict's coverage, and to that of the verdict that tells it in its
-- place. And what they say of a job without a fault.
-- After: wording
WITH covered AS (
    SELECT told.value AS verdict, nullif(count(DISTINCT rank), 0) AS flights,
        nullif(sum(source = 'ras'), 0) AS reports, nullif(sum(source = 'core-dump'), 0) AS cores,
        max((SELECT backend = 'gloo' FROM flight_entries WHERE file = f.id)) AS gloo,
        max(rank_count) AS size
    FROM recorder_files f JOIN verdicts v ON v.id = f.verdict,
        json_each(json_array(v.id, part_of)) told
    GROUP BY told.value)
UPDATE verdicts SET seen = sentence('recorders.seen', json_object(
        'dumps', iif(run_id IS NULL, NULL, rtrim(seen, '.')), 'flights', flights, 'size', size,
        'reports', reports, 'cores', cores)),
    summary = iif(status = 'clean' AND run_id IS NULL,
        sentence('recorders.clean', json_object('flights', flights, 'gloo', gloo)), summary)
FROM covered WHERE verdicts.id = verdict;

UPDATE verdicts SET seen = upper(substr(seen, 1, 1)) || substr(seen, 2)
WHERE id IN (SELECT verdict FROM recorder_files);
