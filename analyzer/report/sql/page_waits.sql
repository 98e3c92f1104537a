SELECT json_array(rank, peer, call, ending, fate, event, sent_event)
FROM waits WHERE verdict = :verdict
GROUP BY rank, peer, call, fate ORDER BY fate IN ('unsent', 'unknown'), call DESC
