-- Calls that the host alone shows to be unsafe on the one buffer that they share. Where a library
-- has handles, each has a parity of its own, and `reuses` tells what they do to each other.
-- After: reuses
CREATE TEMP TABLE misuses AS
WITH suspect AS MATERIALIZED (
    SELECT * FROM job_calls
    WHERE (unordered OR while_pending OR preceded_by = 'overwrite') AND handle IS NULL
        AND call >= (SELECT judged_from FROM job)),
judged AS (
    SELECT b.rank, b.call, b.op, b.host_event, a.op AS last_op, a.host_event AS last_launch,
        CASE WHEN b.preceded_by = 'overwrite' THEN 'dirty' WHEN b.unordered THEN 'streams'
            WHEN b.cleans_address = a.bank_address THEN 'hook' END AS misuse
    FROM suspect b LEFT JOIN job_calls a ON (a.call, a.rank) = (b.call - 1, b.rank))
SELECT * FROM (SELECT * FROM judged WHERE misuse IS NOT NULL LIMIT 20000)
UNION ALL
SELECT rank, call, op, host_event, last_op, last_launch, 'parity' FROM reuses
WHERE same_bank AND of_one_parity AND handle IS NULL;
