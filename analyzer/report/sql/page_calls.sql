SELECT json_array(rank, call, op, handle, state, bank, from_ns - origin_ns, to_ns - origin_ns)
FROM spans JOIN origins USING (verdict) WHERE verdict = :verdict AND call = :call
