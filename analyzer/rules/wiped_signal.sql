-- A rank zeroed a slot whose signal it had still to read.
WITH wipes AS (SELECT * FROM waits WHERE verdict = :verdict AND fate = 'wiped'),
first AS (SELECT * FROM wipes ORDER BY call, proven DESC, rank, peer LIMIT 1)
INSERT INTO findings (verdict, kind, ranks, call, confidence, summary, events)
SELECT :verdict, 'wiped-signal', (SELECT rank_set(rank) FROM wipes WHERE call = f.call), f.call,
	iif(f.proven, 'proven', 'likely'),
	printf('Rank %d''s %s in call %d erased rank %d''s %s for call %d.', f.rank,
		iif(c.signals = 'reset', 'reset of the slot', 'clean'), f.other_call, f.peer,
		iif(c.op = 'combine', 'flag', 'count'), f.call),
	json_array(f.sent_event, f.other_event, f.event)
FROM first f LEFT JOIN calls c USING (verdict, call, rank);
