-- What the verdict rests on, and what is amiss with it.
WITH active (layer) AS (
    SELECT 'api' WHERE EXISTS (SELECT 1 FROM job_calls WHERE host_event)
    UNION ALL
    SELECT 'launch'
    WHERE EXISTS (SELECT 1 FROM job_facts WHERE key = 'layers' AND value LIKE '%launch%')
        OR EXISTS (SELECT 1 FROM job_calls WHERE cleans_address AND NOT inferred)
    UNION ALL
    SELECT 'device' WHERE EXISTS (SELECT 1 FROM members WHERE recorded_from))
UPDATE verdicts SET layers = (SELECT group_concat(layer) FROM active) WHERE id = :verdict;

UPDATE verdicts SET seen = printf('%d of %d %s, %s%s%s. %s',
    (SELECT count(*) FROM members), rank_count, plural(rank_count, 'rank', 'ranks'),
    CASE WHEN last_call IS NULL THEN 'no calls'
        WHEN first_call = last_call THEN 'call ' || last_call
        ELSE printf('calls %d-%d', first_call, last_call) END,
    CASE layers WHEN 'api,launch,device' THEN ', API, launch and device events'
        WHEN 'api,launch' THEN ', API and launch events, no device events'
        WHEN 'api,device' THEN ', API and device events'
        WHEN 'api' THEN ', API events only'
        ELSE ', ' || replace(layers, ',', ' and ') || ' events' END,
    ' (' || coalesce(library || ', ' || backend, library, backend) || ')',
    iif((SELECT max(outputs_checked) FROM members), 'Output checked.', 'Payload not checked.'))
WHERE id = :verdict;

WITH troubles (message) AS (
    SELECT 'no usable dump of ' || rank_text(missing) FROM job WHERE NOT complete
    UNION ALL
    SELECT rank_text(rank_set(rank)) || ': dumped only before the incident'
    FROM members WHERE outdated GROUP BY NULL
    UNION ALL
    SELECT rank_text(rank_set(rank)) || ': the device records were left in GPU memory'
    FROM members
    WHERE NOT intact
        AND rank NOT IN (SELECT rank FROM dumps WHERE verdict = :verdict AND damaged_blocks)
    GROUP BY NULL
    UNION ALL
    SELECT printf('%s: %d torn or damaged %s left out', rank_text(rank_set(rank)),
        sum(torn_records), plural(sum(torn_records), 'record was', 'records were'))
    FROM members WHERE torn_records GROUP BY NULL
    UNION ALL
    SELECT printf('%s: the library refused a call (%s returned %d)', rank_text(rank_set(rank)),
        api, code)
    FROM job_refusals GROUP BY api, code
    LIMIT 8)
INSERT INTO warnings SELECT :verdict, message FROM troubles;
