-- A call began while the one before was not out of its way. Either its send zeroed the bank that the
-- other's hook had still to poll, or nothing ordered their two streams. Where the job stopped, the
-- calls that it stopped in are told.
WITH overlaps AS (SELECT * FROM misuses WHERE misuse IN ('hook', 'streams')),
first AS (
    SELECT o.* FROM overlaps o JOIN members m USING (rank)
    ORDER BY coalesce(o.call < m.open_call, TRUE), o.call, misuse, rank LIMIT 1)
INSERT INTO findings (verdict, kind, form, ranks, call, confidence, observed, arguments, events)
SELECT :verdict, 'overlapping-calls', misuse,
    (SELECT rank_set(rank) FROM overlaps WHERE (call, misuse) = (first.call, first.misuse)), call,
    -- A stream can also be held back by means that leave no record, such as a word that it awaits.
    iif(misuse = 'hook', 'proven', 'likely'), FALSE,
    json_object('op', op, 'last_call', call - 1, 'last_op', last_op),
    json_array(last_launch, host_event)
FROM first;
