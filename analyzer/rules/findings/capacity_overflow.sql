-- More tokens than a buffer or a field holds. A rank that sent too many goes before one that was
-- sent too many.
WITH limits AS MATERIALIZED (
    SELECT rank,
        min(value + 0) FILTER (WHERE key = 'limit.tokens') AS max_tokens,
        min(value + 0) FILTER (WHERE key = 'limit.count') AS max_count,
        min(value + 0) FILTER (WHERE key = 'limit.recv_tokens') AS max_recv_tokens
    FROM job_facts WHERE key GLOB 'limit.*' AND value + 0 > 0 GROUP BY rank),
-- One quick pass over all calls, before any join.
large_calls AS MATERIALIZED (
    SELECT * FROM job_calls
    WHERE op = 'dispatch' AND (
        tokens > (SELECT min(max_tokens) FROM limits)
        OR tokens > (SELECT min(max_count) FROM limits)
        OR recv_tokens > (SELECT min(max_recv_tokens) FROM limits)
        OR recv_tokens > recv_capacity)),
excesses (rank, call, as_sender, certain, event, account) AS (
    SELECT rank, call, TRUE, TRUE, host_event,
        printf('passed %d tokens to call %d (dispatch), but its buffers hold %d',
            tokens, call, max_tokens)
    FROM large_calls JOIN limits USING (rank) WHERE tokens > max_tokens
    UNION ALL
    SELECT rank, call, TRUE, TRUE, event,
        printf('passed %d tokens to a %s, but its buffers hold %d, so the call was refused',
            tokens, op, max_tokens)
    FROM job_refusals JOIN limits USING (rank), job WHERE tokens > max_tokens AND job.harmed
    UNION ALL
    SELECT rank, call, TRUE, FALSE, host_event,
        printf('passed %d tokens to call %d, but a signal can count only %d for a peer',
            tokens, call, max_count)
    FROM large_calls JOIN limits USING (rank), job WHERE tokens > max_count AND job.harmed
    UNION ALL
    SELECT rank, call, FALSE, job.complete, host_event,
        printf('was sent %d tokens in call %d, but has room for %d', recv_tokens, call,
            iif(recv_tokens > recv_capacity, recv_capacity, max_recv_tokens))
    FROM large_calls LEFT JOIN limits USING (rank), job
    WHERE recv_tokens > recv_capacity OR recv_tokens > max_recv_tokens),
first AS (
    SELECT excesses.* FROM excesses, job WHERE call >= job.judged_from
    ORDER BY call, as_sender DESC, certain DESC, rank LIMIT 1)
INSERT INTO findings (verdict, kind, ranks, call, confidence, observed, summary, events)
SELECT :verdict, 'capacity-overflow',
    (SELECT rank_set(excesses.rank) FROM excesses JOIN first USING (call, as_sender)),
    call, iif(certain, 'proven', 'likely'), job.harmed, printf('rank %d %s.', rank, account),
    json_array(event)
FROM first, job;
