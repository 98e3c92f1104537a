-- Ranks that wait for each other in calls of different groups. The smaller side is named.
WITH cycle AS (
	SELECT rank_set(rank) AS absent, rank_set(waiters) AS waiters, call, min(other_call) AS other_call,
		min(event) AS event, min(other_event) AS other_event
	FROM detained WHERE in_cycle GROUP BY call ORDER BY call LIMIT 1)
INSERT INTO findings (verdict, kind, ranks, call, confidence, summary, events)
SELECT :verdict, 'rank-desync',
	CASE WHEN json_array_length(absent) < json_array_length(waiters) THEN absent
		WHEN json_array_length(absent) > json_array_length(waiters) THEN waiters
		ELSE (SELECT rank_set(value) FROM json_each(json_array(json(absent), json(waiters)))) END,
	call, 'likely',
	printf('In call %d, %s waited for %s, which in turn waited for %s in call %d of another group.', call,
		rank_text(waiters), rank_text(absent), plural(waiters, 'it', 'them'), other_call),
	json_array(event, other_event)
FROM cycle WHERE NOT EXISTS (SELECT 1 FROM findings WHERE verdict = :verdict AND kind = 'rank-desync');
