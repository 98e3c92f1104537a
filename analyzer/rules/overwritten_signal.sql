-- A later call's signal replaced one that was still to be read. The poll then took it, or hung.
WITH overwrites AS (
	SELECT rank, peer, call, other_call, proven, event, other_event, 'waited for it in vain' AS sequel
	FROM waits WHERE verdict = :verdict AND fate = 'overwritten'
	UNION ALL
	SELECT rank, peer, call, sent_call, proven, event, other_event, 'took the later one'
	FROM anomalies WHERE verdict = :verdict AND kind = 'future'),
first AS (SELECT * FROM overwrites ORDER BY call, proven DESC, rank, peer LIMIT 1)
INSERT INTO findings (verdict, kind, ranks, call, confidence, summary, events)
SELECT :verdict, 'overwritten-signal', (SELECT rank_set(peer) FROM overwrites WHERE call = f.call), f.call,
	iif(f.proven AND job.missing = '[]', 'proven', 'likely'),
	printf('Rank %d''s signal for call %d replaced its signal for call %d at rank %d, which %s.', f.peer,
		f.other_call, f.call, f.rank, f.sequel),
	json_array(f.event, f.other_event)
FROM first f, job;
