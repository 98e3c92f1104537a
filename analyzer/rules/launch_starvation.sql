-- The host had enqueued the kernel that the others waited for, and it did not begin.
WITH starved AS (
	SELECT * FROM laggards
	WHERE probed AND was_free AND first_calls_made >= call
		AND (state = 'enqueued' OR came_late AND queued_ns > waited_ns / 2))
INSERT INTO findings (verdict, kind, ranks, call, confidence, summary, events)
SELECT :verdict, 'launch-starvation', rank_set(rank), call, iif(min(proven), 'proven', 'likely'),
	printf('R%s had enqueued call %d (%s), but its kernel %s while %s waited for it.',
		substr(rank_text(rank_set(rank)), 2), call, op,
		iif(state = 'enqueued', 'never began', 'did not begin for ' || duration(max(queued_ns))),
		rank_text(rank_set(waiters))) || coalesce(' The last other kernel there was ' || last_kernel || '.', ''),
	json_array(min(host_event), min(event))
FROM starved GROUP BY call ORDER BY call LIMIT 1;
