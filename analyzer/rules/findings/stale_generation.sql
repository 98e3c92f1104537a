-- A poll accepted an earlier call's signal, or polled a slot that still held one. The ranks at
-- fault are those whose slots they were.
WITH polls AS (
    SELECT *, kind = 'stale' AS took_it FROM job_anomalies WHERE kind IN ('stale', 'uncleaned')),
first AS (
    SELECT call AS first_call, rank_set(rank) AS ranks FROM polls
    GROUP BY call ORDER BY call LIMIT 1),
clearest AS (
    SELECT * FROM polls
    ORDER BY took_it DESC, call, proven DESC, own_sent, rank = peer, rank, peer LIMIT 1)
INSERT INTO findings (verdict, kind, ranks, call, confidence, observed, summary, events)
SELECT :verdict, 'stale-generation', ranks, first_call,
    iif(took_it AND proven, 'proven', 'likely'), took_it,
    printf('rank %d, in call %d, ', rank, call) || iif(took_it,
        printf('took rank %d''s %s of call %d%s.', peer, signal, sent_call,
            iif(own_sent, '', printf('; rank %d had not sent one for call %d', peer, call))),
        printf('polled bank %d with no clean on record since its last use, ', bank)
            || 'so an earlier call''s signal would have passed.'),
    json_array(event, other_event)
FROM clearest, first;
