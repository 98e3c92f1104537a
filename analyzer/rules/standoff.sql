-- Ranks that wait in different calls, or for a signal that went elsewhere. Many causes end like
-- this, so alone it is only a hint.
WITH last_waits AS (
	SELECT rank, max(call) AS call, event FROM waits WHERE verdict = :verdict AND stuck GROUP BY rank),
positions AS (
	SELECT * FROM last_waits
	UNION ALL
	-- A rank that was waited for, in a call that it had left behind or not reached.
	SELECT m.rank, coalesce(m.open_call, m.calls_made), NULL FROM members m
	WHERE m.waited_in IS NULL AND m.rank NOT IN fallen AND m.rank NOT IN (SELECT rank FROM laggards)
		AND m.rank IN (SELECT peer FROM waits WHERE verdict = :verdict AND stuck) AND m.open_call),
sides AS (
	SELECT p.call, min(c.op) AS op, rank_set(p.rank) AS ranks, min(p.event) AS event
	FROM positions p LEFT JOIN calls c ON (c.verdict, c.call, c.rank) = (:verdict, p.call, p.rank)
	GROUP BY p.call ORDER BY p.call LIMIT 4),
astray AS (
	SELECT rank, peer, call, event FROM waits WHERE verdict = :verdict AND stuck AND fate IN ('elsewhere', 'rejected')
	UNION ALL
	SELECT rank, peer, call, event FROM anomalies WHERE verdict = :verdict AND kind = 'crossed'
	ORDER BY call, rank LIMIT 1),
standoffs (ranks, call, summary, events) AS (
	SELECT rank_set(ranks), min(call),
		'R' || substr(group_concat(printf('%s %s in %s (call %d)', rank_text(ranks), plural(ranks, 'is', 'are'),
			coalesce(op, 'a call'), call), ', '), 2) || '.',
		json_group_array(event)
	FROM sides GROUP BY NULL HAVING count(*) > 1
	UNION ALL
	SELECT rank_set(json_array(rank, peer)), call,
		printf('In call %d, ranks %d and %d disagreed on the op, the bank or the generation.', call, rank, peer),
		json_array(event)
	FROM astray GROUP BY call
	LIMIT 1),
cause AS (
	SELECT f.id FROM verdicts v JOIN findings f ON f.id = v.root_cause
	WHERE v.id = :verdict AND f.observed AND f.kind NOT IN ('buffer-overlap', 'early-read'))
INSERT INTO findings (verdict, kind, ranks, call, confidence, caused_by, summary, advice, events)
SELECT :verdict, 'rank-desync', s.ranks, s.call,
	CASE WHEN cause.id IS NULL THEN 'possible' WHEN (SELECT min(checksummed AND probed) FROM members) THEN 'proven' ELSE 'likely' END,
	cause.id, s.summary, (SELECT advice FROM kinds WHERE kind = 'rank-desync'), s.events
FROM standoffs s LEFT JOIN cause
WHERE NOT EXISTS (SELECT 1 FROM findings WHERE verdict = :verdict AND kind = 'rank-desync');
