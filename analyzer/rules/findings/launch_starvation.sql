-- The host had enqueued the kernel that the others waited for, and it did not begin.
WITH starved AS (
    SELECT * FROM laggards
    WHERE probed AND was_free AND called_in_time
        AND (state = 'enqueued' OR came_late AND queued_ns > waited_ns / 2))
INSERT INTO findings (verdict, kind, ranks, call, confidence, summary, events)
SELECT :verdict, 'launch-starvation', rank_set(rank), call, iif(min(proven), 'proven', 'likely'),
    printf('%s had enqueued call %d (%s), but its kernel %s while %s waited for it.%s',
        rank_text(rank_set(rank)), call, op,
        iif(state = 'enqueued', 'never began', 'did not begin for ' || duration(queued_ns)),
        rank_text(rank_set(waiters)),
        ' The last kernel launched there was ' || last_kernel || '.'),
    json_array(host_event, event)
FROM starved GROUP BY call ORDER BY call LIMIT 1;
