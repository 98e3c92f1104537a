-- A block began to read payload before the signal that covers it had come.
WITH reads AS (SELECT * FROM anomalies WHERE verdict = :verdict AND kind = 'early-read'),
clearest AS (SELECT * FROM reads ORDER BY proven DESC, call, own_sent, gap_ns DESC LIMIT 1)
INSERT INTO findings (verdict, kind, ranks, call, confidence, observed, summary, events)
SELECT :verdict, 'early-read', (SELECT rank_set(rank) FROM reads), (SELECT min(call) FROM reads),
	iif(r.proven, 'proven', 'likely'),
	-- With the output checked, that decides; without, a read before the sender's signal does.
	NOT EXISTS (SELECT 1 FROM members WHERE outputs_checked) AND (SELECT NOT min(own_sent) FROM reads),
	printf('In call %d, a block of rank %d began to read payload %s before it had %s %s.', r.call, r.rank,
		duration(r.gap_ns), coalesce('rank ' || r.peer || '''s', 'the last'), r.signal),
	json_array(r.event, r.other_event)
FROM clearest r;

-- What is known of a build stands in for the records.
INSERT INTO findings (verdict, kind, ranks, call, confidence, observed, summary, events)
SELECT :verdict, 'early-read', job.everyone, c.call, 'likely', FALSE,
	printf('Call %d is a combine that is sent and completed apart. In this build the completing launch '
		|| 'lets blocks reduce before all flags have come.', c.call),
	json_array(c.host_event)
FROM (SELECT 1 FROM facts WHERE verdict = :verdict AND key = 'lacks.split_combine_sync'
		AND value <> '0' LIMIT 1)
	CROSS JOIN job CROSS JOIN calls c
WHERE c.verdict = :verdict AND c.call >= job.judged_from AND c.op = 'combine' AND c.split
	AND c.signals IS NOT 'barrier' AND job.rank_count > 1
	AND NOT EXISTS (SELECT 1 FROM findings WHERE verdict = :verdict AND kind = 'early-read')
ORDER BY c.call, c.rank LIMIT 1;
