-- The first number of a group under which its ranks made different collectives. That holds whenever
-- each was dumped. Sizes count only where all ranks must give the same.
-- After: flight_calls
CREATE TEMP TABLE element_counts (sizes TEXT PRIMARY KEY, elements);
WITH RECURSIVE products (sizes, taken, elements) AS (
    SELECT DISTINCT sizes, 0, 1 FROM flight_calls WHERE json_array_length(sizes) = 1
    UNION ALL
    SELECT sizes, taken + 1, elements * json_extract(sizes, printf('$[0][%d]', taken))
    FROM products WHERE taken < json_array_length(sizes, '$[0]'))
INSERT INTO element_counts
SELECT sizes, elements FROM products WHERE taken = json_array_length(sizes, '$[0]');

CREATE TEMP VIEW sized_calls AS
SELECT c.*, iif(op IN ('all-reduce', 'reduce', 'reduce-scatter'), dtype, NULL) AS summed,
    iif(op IN ('all-reduce', 'reduce', 'reduce-scatter', 'broadcast', 'all-gather'), elements * CASE
        WHEN dtype = 'ComplexDouble' THEN 16
        WHEN dtype IN ('Double', 'Long', 'UInt64', 'ComplexFloat') THEN 8
        WHEN dtype IN ('Float', 'Int', 'UInt32', 'ComplexHalf') THEN 4
        WHEN dtype IN ('Half', 'BFloat16', 'Short', 'UInt16') THEN 2 ELSE 1 END, NULL) AS bytes
FROM flight_calls c LEFT JOIN element_counts USING (sizes) WHERE NOT is_direct;

WITH clashes AS (
    SELECT verdict, team, number, min(created_ns) AS since_ns FROM sized_calls
    WHERE team NOT IN unnumbered GROUP BY team, number
    HAVING (min(op) <> max(op) OR min(bytes) <> max(bytes) OR min(summed) <> max(summed))
        AND NOT max(op = 'batch')),
first AS MATERIALIZED (SELECT team, number, min(since_ns) FROM clashes GROUP BY verdict),
parts AS MATERIALIZED (
    SELECT verdict, team, number, id, min(rank) AS lowest, rank_set(rank) AS ranks,
        count(*) AS votes, bytes, summed, max(count(*)) OVER (PARTITION BY verdict) AS most,
        min(state = 'ended' AND seen_ns NOT NULL) AS ended
    FROM first JOIN sized_calls USING (team, number) GROUP BY verdict, op, bytes, summed),
tallies AS (
    SELECT verdict, total(votes = most) > 1 AS is_tie, min(ended) AS ended,
        2 * most > (SELECT count(*) FROM team_ranks WHERE team = parts.team) AS is_majority,
        rank_set(ranks) AS everyone, rank_set(ranks) FILTER (WHERE votes < most) AS odd
    FROM parts GROUP BY verdict)
INSERT INTO recorded_causes
SELECT verdict, 10, 'collective-order', 'flight', iif(is_tie, everyone, odd), NULL,
    iif(is_majority, 'proven', 'likely'), 'flight-recorder',
    json_object('tie', is_tie, 'ended', ended, 'sides', json((
        SELECT json_group_array(json(side)) FROM (
            SELECT json_object('ranks', json(ranks), 'what', what, 'bytes', bytes, 'dtype', summed,
                'line', line) AS side
            FROM parts p JOIN worded_calls USING (id) WHERE p.verdict = t.verdict
            ORDER BY votes, lowest LIMIT 6))))
FROM tallies t;
