-- What the verdict rests on, and what it lacks.

UPDATE verdicts SET layers = (
	SELECT group_concat(name) FROM (
		SELECT 'api' AS name WHERE EXISTS (SELECT 1 FROM calls WHERE verdict = :verdict AND host_event)
		UNION ALL
		SELECT 'launch' WHERE EXISTS (SELECT 1 FROM facts
			WHERE verdict = :verdict AND key = 'layers' AND value LIKE '%launch%')
			OR EXISTS (SELECT 1 FROM calls WHERE verdict = :verdict AND cleans_address AND NOT inferred)
		UNION ALL
		SELECT 'device' WHERE EXISTS (SELECT 1 FROM calls WHERE verdict = :verdict AND first_event)))
WHERE id = :verdict;

UPDATE verdicts SET seen = printf('%d of %d %s, %s%s%s. %s',
	(SELECT count(*) FROM members), rank_count, plural(rank_count, 'rank', 'ranks'),
	CASE WHEN last_call IS NULL THEN 'no calls' WHEN first_call = last_call THEN 'call ' || last_call
		ELSE printf('calls %d-%d', first_call, last_call) END,
	CASE layers WHEN 'api,launch,device' THEN ', API, launch and device events'
		WHEN 'api,launch' THEN ', API and launch events, no device events'
		WHEN 'api,device' THEN ', API and device events'
		WHEN 'api' THEN ', API events only' ELSE coalesce(', ' || layers || ' events', '') END,
	coalesce(' (' || coalesce(library || ', ' || backend, library, backend) || ')', ''),
	iif((SELECT max(outputs_checked) FROM members), 'Output checked.', 'Payload not checked.'))
WHERE id = :verdict;

INSERT INTO warnings
SELECT :verdict, printf('no usable dump of %s', rank_text(missing)) FROM job WHERE missing <> '[]';

INSERT INTO warnings
SELECT :verdict, printf('%s: dumped only before the incident', rank_text(rank_set(rank)))
FROM members WHERE outdated GROUP BY NULL;

INSERT INTO warnings
SELECT :verdict, printf('%s: the device records were in GPU memory and were not saved', rank_text(rank_set(rank)))
FROM members m WHERE NOT intact
	AND NOT EXISTS (SELECT 1 FROM dumps d WHERE d.verdict = :verdict AND d.rank = m.rank AND d.damaged_blocks)
GROUP BY NULL;

INSERT INTO warnings
SELECT :verdict, printf('%s: %d torn or damaged %s left out', rank_text(rank_set(rank)), sum(torn_records),
	plural(sum(torn_records), 'record was', 'records were'))
FROM members WHERE torn_records GROUP BY NULL;

INSERT INTO warnings
SELECT :verdict, printf('%s: the library refused a call (%s returned %d)', rank_text(rank_set(rank)), api, code)
FROM refusals WHERE verdict = :verdict GROUP BY api, code LIMIT 3;
