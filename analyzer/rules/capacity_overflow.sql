-- More tokens than a buffer or a field holds. What a rank receives is judged only if no rank sent
-- more than it may.
WITH limits AS MATERIALIZED (
	SELECT rank, min(iif(key = 'limit.tokens', CAST(value AS INTEGER), NULL)) AS tokens,
		min(iif(key = 'limit.count', CAST(value AS INTEGER), NULL)) AS count,
		min(iif(key = 'limit.recv_tokens', CAST(value AS INTEGER), NULL)) AS recv_tokens
	FROM facts WHERE verdict = :verdict AND key GLOB 'limit.*' AND CAST(value AS INTEGER) > 0
	GROUP BY rank),
lowest AS MATERIALIZED (
	SELECT min(min(coalesce(tokens, 1e18), coalesce(count, 1e18))) AS tokens,
		min(recv_tokens) AS recv_tokens FROM limits),
near AS MATERIALIZED (
	SELECT c.* FROM lowest CROSS JOIN calls c
	WHERE c.verdict = :verdict AND (c.tokens > lowest.tokens OR c.recv_tokens > lowest.recv_tokens
		OR c.recv_tokens > c.recv_capacity)),
excesses (rank, call, own, sure, event, account) AS (
	SELECT rank, call, TRUE, TRUE, host_event,
		printf('passed %d tokens to call %d (%s), but its buffers hold %d', c.tokens, call, op, l.tokens)
	FROM near c JOIN limits l USING (rank) WHERE c.tokens > l.tokens AND op = 'dispatch'
	UNION ALL
	SELECT rank, call, TRUE, TRUE, event,
		printf('passed %d tokens to a %s, but its buffers hold %d, and the call was refused', r.tokens,
			op, l.tokens)
	FROM refusals r JOIN limits l USING (rank)
	WHERE r.verdict = :verdict AND r.tokens > l.tokens AND (SELECT harmed FROM job)
	UNION ALL
	SELECT rank, call, TRUE, FALSE, host_event,
		printf('passed %d tokens to call %d, but a signal can count only %d for a peer', c.tokens, call,
			l.count)
	FROM near c JOIN limits l USING (rank)
	WHERE c.tokens > l.count AND op = 'dispatch' AND (SELECT harmed FROM job)
	UNION ALL
	SELECT rank, call, FALSE, (SELECT missing = '[]' FROM job), host_event,
		printf('was sent %d tokens in call %d, but has room for %d', c.recv_tokens, call,
			min(coalesce(recv_capacity, l.recv_tokens), coalesce(l.recv_tokens, recv_capacity)))
	FROM near c LEFT JOIN limits l USING (rank)
	WHERE c.recv_tokens > c.recv_capacity OR c.recv_tokens > l.recv_tokens),
first AS (
	SELECT * FROM excesses WHERE call >= (SELECT judged_from FROM job)
	ORDER BY call, own DESC, sure DESC, rank LIMIT 1)
INSERT INTO findings (verdict, kind, ranks, call, confidence, observed, summary, events)
SELECT :verdict, 'capacity-overflow',
	(SELECT rank_set(rank) FROM excesses e WHERE (e.call, e.own) = (f.call, f.own)), f.call,
	iif(f.sure, 'proven', 'likely'), job.harmed, printf('Rank %d %s.', f.rank, f.account),
	json_array(f.event)
FROM first f, job;
