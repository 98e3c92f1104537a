-- A rank zeroed a slot whose signal it had still to read.
WITH wipes AS (SELECT * FROM job_waits WHERE fate = 'wiped'),
first AS (SELECT * FROM wipes ORDER BY call, proven DESC, rank, peer LIMIT 1)
INSERT INTO findings (verdict, kind, ranks, call, confidence, summary, events)
SELECT :verdict, 'wiped-signal', (SELECT rank_set(rank) FROM wipes WHERE call = first.call), call,
    iif(proven, 'proven', 'likely'),
    printf('rank %d''s %s in call %d erased rank %d''s %s for call %d.',
        rank, iif(signals = 'reset', 'reset of the slot', 'clean'), other_call,
        peer, iif(op = 'combine', 'flag', 'count'), call),
    json_array(sent_event, other_event, event)
FROM first LEFT JOIN job_calls USING (call, rank);
