-- A signal was sent in good time, into a slot that was ready, and never seen. A sender that failed
-- may have taken its last signals with it.
WITH losses AS (
	SELECT *, iif(place = 'after-proxy', rank, peer) AS at_fault
	FROM waits WHERE verdict = :verdict AND fate = 'lost' AND peer NOT IN fallen AND rank NOT IN fallen),
first AS (SELECT * FROM losses ORDER BY call, proven DESC, peer, rank LIMIT 1),
others AS (SELECT count(*) - 1 AS count, rank_set(losses.at_fault) AS ranks FROM losses JOIN first USING (call))
INSERT INTO findings (verdict, kind, ranks, call, confidence, summary, events)
SELECT :verdict, 'lost-signal', others.ranks, f.call, iif(f.proven, 'proven', 'likely'),
	printf('Rank %d sent rank %d its signal for call %d, into a slot that was ready, and it was never seen.%s%s',
		f.peer, f.rank, f.call,
		CASE f.place
			WHEN 'before-proxy' THEN ' It was lost before the proxy, which never took it from the kernel.'
			WHEN 'in-proxy' THEN ' It was lost in the proxy, which took it and never sent it.'
			WHEN 'network' THEN ' It was lost after the proxy, which handed it to the network.'
			WHEN 'after-proxy' THEN ' It was lost after the receiver''s proxy had delivered it.' END,
		iif(others.count, printf(' %d more of that call went the same way.', others.count), '')),
	json_array(f.sent_event, f.event)
FROM first f, others;
