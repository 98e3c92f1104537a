-- What the logs add to a verdict's coverage.
-- After: recorder_coverage wording
UPDATE verdicts AS v SET library = coalesce(v.library, j.library),
    layers = coalesce(layers || ',', '') || 'log', events = iif(run_id IS NULL, found, events),
    seen = sentence('log.seen', json_object('dumps', iif(run_id IS NULL
            AND id NOT IN (SELECT verdict FROM recorder_files WHERE verdict),
            NULL, rtrim(seen, '.')),
        'files', files, 'lines', lines, 'found', found))
FROM (SELECT *, (SELECT coalesce(sum(count), 0) FROM log_lines
        WHERE coalesce(verdict = j.verdict, xid) AND meaning NOT IN ('setup', 'member')
    ) AS found FROM log_job j) j, (SELECT count(*) AS files, sum(lines) AS lines FROM log_files)
WHERE v.id = j.verdict;

UPDATE findings SET advice = advice || ' ' || sentence('log.nothing.needs', '{}')
WHERE kind <> 'hardware-fault' AND source = 'log'
    AND verdict IN (SELECT id FROM verdicts WHERE run_id IS NULL);
