-- Peers may write a call's receive range while the call before still uses part of it.
WITH overlaps AS (SELECT * FROM reuses WHERE NOT same_bank AND shared_bytes > 0),
first AS (SELECT * FROM overlaps ORDER BY call, rank LIMIT 1)
INSERT INTO findings (verdict, kind, ranks, call, confidence, observed, summary, events)
SELECT :verdict, 'buffer-overlap', job.everyone, call,
    iif((SELECT min(any_inferred) FROM overlaps), 'likely', 'proven'), FALSE,
    printf('the receive range of call %d (%s, handle %d%s) meets %d bytes that ',
        call, op, handle, ', top-k ' || topk, shared_bytes)
    || printf('call %d (%s, handle %d%s) uses, on %s. ',
        call - 1, last_op, last_handle, ', top-k ' || last_topk,
        (SELECT rank_text(rank_set(rank)) FROM overlaps WHERE call = first.call))
    || 'A fast peer can overwrite payload that is still being read.',
    json_array(last_launch, host_event)
FROM first, job;
