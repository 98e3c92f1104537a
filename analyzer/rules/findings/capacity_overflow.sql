-- More tokens than a buffer or a field holds. A rank that sent too many goes before one that was
-- sent too many.
WITH limits AS MATERIALIZED (
    SELECT rank,
        min(value + 0) FILTER (WHERE key = 'limit.tokens') AS token_limit,
        min(value + 0) FILTER (WHERE key = 'limit.count') AS max_count,
        min(value + 0) FILTER (WHERE key = 'limit.recv_tokens') AS max_recv_tokens
    FROM job_facts WHERE key GLOB 'limit.*' AND value + 0 > 0 GROUP BY rank),
-- One quick pass over all calls, before any join.
large_calls AS MATERIALIZED (
    SELECT * FROM job_calls
    WHERE op = 'dispatch' AND (
        tokens > (SELECT min(token_limit) FROM limits)
        OR tokens > (SELECT min(max_count) FROM limits)
        OR recv_tokens > (SELECT min(max_recv_tokens) FROM limits)
        OR recv_tokens > recv_capacity)),
excesses (form, rank, call, op, tokens, room, certain, event) AS (
    SELECT 'passed', rank, call, op, tokens, token_limit, TRUE, host_event
    FROM large_calls JOIN limits USING (rank) WHERE tokens > token_limit
    UNION ALL
    SELECT 'refused', rank, call, op, tokens, token_limit, TRUE, event
    FROM job_refusals JOIN limits USING (rank), job WHERE tokens > token_limit AND job.harmed
    UNION ALL
    SELECT 'uncountable', rank, call, op, tokens, max_count, FALSE, host_event
    FROM large_calls JOIN limits USING (rank), job WHERE tokens > max_count AND job.harmed
    UNION ALL
    SELECT 'received', rank, call, op, recv_tokens,
        iif(recv_tokens > recv_capacity, recv_capacity, max_recv_tokens), job.complete, host_event
    FROM large_calls LEFT JOIN limits USING (rank), job
    WHERE recv_tokens > recv_capacity OR recv_tokens > max_recv_tokens),
first AS (
    SELECT excesses.* FROM excesses, job WHERE call >= job.judged_from
    ORDER BY call, form = 'received', certain DESC, rank LIMIT 1)
INSERT INTO findings (verdict, kind, form, ranks, call, confidence, observed, arguments, events)
SELECT :verdict, 'capacity-overflow', form,
    (SELECT rank_set(rank) FROM excesses e
        WHERE e.call = first.call AND (e.form = 'received') = (first.form = 'received')),
    call, iif(certain, 'proven', 'likely'), job.harmed,
    json_object('rank', rank, 'op', op, 'tokens', tokens, 'room', room), json_array(event)
FROM first, job;
