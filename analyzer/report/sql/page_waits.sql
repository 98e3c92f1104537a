SELECT json_array(rank, peer, call, ending, fate, event, sent_event) FROM (
	SELECT rank, peer, call, ending, fate, event, sent_event FROM waits WHERE verdict = :verdict
	UNION ALL
	SELECT rank, peer, NULL, 'in the log', 'unknown', NULL, NULL
	FROM log_wait_edges WHERE verdict = :verdict)
GROUP BY rank, peer, call, fate ORDER BY fate IN ('unsent', 'unknown'), call DESC
