-- A call polls banks that a kernel of another mode has written over, with no clean since. What
-- that left in them is not on record.
WITH dirty AS (SELECT * FROM misuses WHERE misuse = 'dirty'),
first AS (SELECT * FROM dirty ORDER BY call, rank LIMIT 1)
INSERT INTO findings (verdict, kind, ranks, call, confidence, observed, arguments, events)
SELECT :verdict, 'dirty-banks', (SELECT rank_set(rank) FROM dirty WHERE call = first.call), call,
    'likely', FALSE, json_object('op', op), json_array(host_event)
FROM first;
