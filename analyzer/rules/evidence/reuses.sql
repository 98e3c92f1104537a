-- The first calls that use the signal bank or the payload of the call before. A peer's signal
-- proves only that it has finished the call before last, so that is a hazard, unless the ranks met
-- in between. Even then, a slot still holds its last signal.
-- After: job
CREATE TEMP TABLE reuses AS
WITH neighbours AS (
    SELECT b.*, a.op AS last_op, a.handle AS last_handle, a.graph AS last_graph,
        a.topk AS last_topk, a.host_event AS last_launch,
        a.inferred OR b.inferred AS any_inferred,
        b.preceded_by IS 'barrier' AS ranks_met,
        -- A library without handles has one parity, if it cleans a second bank at all.
        coalesce(b.handle = a.handle, b.cleans_address IS NOT NULL) AS of_one_parity,
        b.bank_address = a.bank_address AND b.bank_address IS NOT b.cleans_address
            AS same_slots,
        b.signals IS 'reset' OR b.signals IS 'tagged' AND b.generation IS NOT a.generation
            AS ignores_last_signal,
        (a.topk, a.layout) IS (b.topk, b.layout) AS same_shape,
        min(b.receive_end, a.receive_end) - max(b.receive_start, a.receive_start)
            AS on_last_receive,
        min(b.receive_end, a.staging_end) - max(b.receive_start, a.staging_start)
            AS on_last_staging
    FROM job_calls b JOIN job_calls a ON (a.call, a.rank) = (b.call - 1, b.rank)
    WHERE b.call >= (SELECT judged_from FROM job) AND coalesce(a.buffer = b.buffer, TRUE)
        AND b.preceded_by IS NOT 'reset' AND b.signals IS NOT 'barrier'
        -- A device that chooses the bank moves on only when the pending call has ended.
        AND NOT (b.while_pending AND b.cleans_address IS NULL))
SELECT rank, call, op, handle, graph, topk, bank, generation, host_event, any_inferred,
    last_op, last_handle, last_graph, last_topk, last_launch, of_one_parity,
    max(coalesce(on_last_receive, 0), coalesce(on_last_staging, 0)) AS shared_bytes,
    -- Network signals need not follow the payload's bank, but ranges of one shape meet only there.
    coalesce(same_slots OR signals = 'reset' AND bank_address AND same_shape, FALSE) AS same_bank
FROM neighbours
WHERE same_slots AND NOT (ranks_met AND ignores_last_signal)
    OR NOT ranks_met AND (on_last_receive > 0 OR on_last_staging > 0)
LIMIT 20000;
