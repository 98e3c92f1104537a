-- A poll accepted an earlier call's signal, or polled a slot that still held one. The ranks at
-- fault are those whose slots they were.
WITH polls AS (
	SELECT * FROM anomalies WHERE verdict = :verdict AND kind IN ('stale', 'uncleaned')),
first AS (SELECT min(call) AS call FROM polls),
clearest AS (
	SELECT * FROM polls ORDER BY kind = 'stale' DESC, call, proven DESC, own_sent, rank = peer, rank, peer
	LIMIT 1)
INSERT INTO findings (verdict, kind, ranks, call, confidence, observed, summary, events)
SELECT :verdict, 'stale-generation', (SELECT rank_set(rank) FROM polls WHERE call = first.call),
	first.call, iif(p.kind = 'stale' AND p.proven, 'proven', 'likely'), p.kind = 'stale',
	iif(p.kind = 'stale',
		printf('Rank %d, in call %d, took rank %d''s %s of call %d%s.', p.rank, p.call, p.peer, p.signal,
			p.sent_call, iif(p.own_sent, '', printf('; rank %d had not sent one for call %d', p.peer, p.call))),
		printf('Rank %d, in call %d, polled bank %d with no clean on record since its last use, so an earlier '
			|| 'call''s signal would have passed.', p.rank, p.call, p.bank)),
	json_array(p.event, p.other_event)
FROM clearest p, first;
