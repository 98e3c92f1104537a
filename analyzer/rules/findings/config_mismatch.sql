-- Ranks disagree on a value that must be uniform: a config.* fact, or the shape of a call. Those
-- outside the majority are named; without one, all are.
WITH
-- Shapes can be compared only while the ranks are making the same calls.
first_shape AS (
    SELECT * FROM (SELECT * FROM disagreements ORDER BY call LIMIT 1) WHERE NOT on_sequence),
settings (name, call, rank, value, event) AS (
    SELECT substr(key, length('config.') + 1), NULL, rank, value, NULL
    FROM job_facts WHERE key GLOB 'config.*'
    UNION ALL
    SELECT on_shape, call, rank,
        CASE on_shape WHEN 'hidden' THEN hidden WHEN 'topk' THEN topk
            WHEN 'dtype' THEN dtype WHEN 'layout' THEN layout
            WHEN 'max_tokens' THEN max_tokens WHEN 'experts' THEN experts
            WHEN 'channels' THEN channels ELSE queue_tokens END,
        host_event
    FROM first_shape JOIN job_calls USING (call)),
sides AS (
    SELECT name, call, value, rank_set(rank) AS ranks, count(*) AS size, min(event) AS event,
        row_number() OVER (PARTITION BY name, call ORDER BY count(*) DESC, min(rank)) AS place
    FROM settings WHERE value IS NOT NULL GROUP BY name, call, value),
mismatches AS (
    SELECT usual.call, odd.event, usual.event AS usual_event, usual.size AS majority,
        (SELECT rank_set(s.ranks) FROM sides s
            WHERE (s.name, s.call) IS (usual.name, usual.call)
                AND (s.place > 1 OR odd.size = usual.size)) AS ranks,
        json_object('name', usual.name, 'call', usual.call, 'odd', odd.value,
            'odd_ranks', json(odd.ranks), 'usual', usual.value, 'usual_ranks', json(usual.ranks))
            AS account
    FROM sides usual JOIN sides odd ON (odd.name, odd.call) IS (usual.name, usual.call)
    WHERE usual.place = 1 AND odd.place = 2 ORDER BY usual.call, usual.name LIMIT 3)
INSERT INTO findings (verdict, kind, ranks, call, confidence, observed, arguments, events)
SELECT :verdict, 'config-mismatch', rank_set(ranks), iif(count(call) = count(*), min(call), NULL),
    iif(2 * min(majority) > job.rank_count OR job.rank_count = 2, 'proven', 'likely'),
    job.harmed OR EXISTS (SELECT 1 FROM job_refusals),
    json_object('mismatches', json_group_array(json(account))),
    json_array(min(event), min(usual_event))
FROM mismatches, job GROUP BY NULL;
