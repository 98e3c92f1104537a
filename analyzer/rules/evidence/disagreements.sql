-- The first calls in which the ranks did not all do the same.
CREATE TEMP TABLE disagreements AS
WITH compared AS (
    SELECT call, count(*) AS ranks_seen,
        coalesce(min(op) <> max(op), FALSE) AS on_op,
        coalesce(min(handle) <> max(handle), FALSE) AS on_handle,
        coalesce(min(sequence_hash) <> max(sequence_hash), FALSE) AS on_history,
        CASE WHEN min(hidden) <> max(hidden) THEN 'hidden'
            WHEN min(topk) <> max(topk) THEN 'topk'
            WHEN min(dtype) <> max(dtype) THEN 'dtype'
            WHEN min(layout) <> max(layout) THEN 'layout'
            WHEN min(max_tokens) <> max(max_tokens) THEN 'max_tokens'
            WHEN min(experts) <> max(experts) THEN 'experts'
            WHEN min(channels) <> max(channels) THEN 'channels'
            WHEN min(queue_tokens) <> max(queue_tokens) THEN 'queue_tokens' END AS on_shape
    FROM calls WHERE verdict = :verdict GROUP BY call)
SELECT *, on_op OR on_handle OR on_history AS on_sequence
FROM compared WHERE on_sequence OR on_shape IS NOT NULL LIMIT 1000;
