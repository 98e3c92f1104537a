-- Ranks disagree on a value that must be uniform: a config.* fact, or the shape of a call. Shapes
-- count only while the ranks are still making the same calls.
WITH first_shape AS (
	SELECT * FROM (SELECT * FROM disagreements ORDER BY call LIMIT 1)
	WHERE shape IS NOT NULL AND op IS NOT 1 AND handle IS NOT 1 AND history IS NOT 1),
settings (name, call, rank, value, event) AS (
	SELECT substr(key, length('config.') + 1), NULL, rank, value, NULL
	FROM facts WHERE verdict = :verdict AND key GLOB 'config.*'
	UNION ALL
	SELECT d.shape, d.call, c.rank, CASE d.shape WHEN 'hidden' THEN c.hidden WHEN 'topk' THEN c.topk
		WHEN 'dtype' THEN c.dtype ELSE c.layout END, c.host_event
	FROM first_shape d JOIN calls c ON (c.verdict, c.call) = (:verdict, d.call)),
sides AS (
	SELECT name, call, value, rank_set(rank) AS ranks, count(*) AS size, min(event) AS event,
		row_number() OVER (PARTITION BY name, call ORDER BY count(*) DESC, min(rank)) AS place
	FROM settings WHERE value IS NOT NULL GROUP BY name, call, value),
mismatches AS (
	SELECT u.name, u.call, o.size = u.size AS tied, o.event, u.event AS usual_event,
		(SELECT rank_set(s.ranks) FROM sides s WHERE s.name = u.name AND s.call IS u.call
			AND (s.place > 1 OR o.size = u.size)) AS ranks,
		printf('%s%s is %s on %s, but %s on %s', u.name, coalesce(' in call ' || u.call, ''),
			o.value, rank_text(o.ranks), u.value, rank_text(u.ranks)) AS account
	FROM sides u JOIN sides o ON o.name = u.name AND o.call IS u.call
	WHERE u.place = 1 AND o.place = 2 ORDER BY u.call, u.name LIMIT 3)
INSERT INTO findings (verdict, kind, ranks, call, confidence, observed, summary, events)
SELECT :verdict, 'config-mismatch', rank_set(m.ranks), iif(count(m.call) = count(*), min(m.call), NULL),
	iif(max(m.tied) AND job.rank_count > 2, 'likely', 'proven'),
	job.harmed OR EXISTS (SELECT 1 FROM refusals WHERE verdict = :verdict),
	'The ranks disagree: ' || group_concat(m.account, '; ') || '.',
	json_array(min(m.event), min(m.usual_event))
FROM mismatches m, job GROUP BY job.id;
