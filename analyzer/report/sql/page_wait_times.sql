SELECT json_array(rank, peer, total_ns / calls)
FROM wait_times WHERE verdict = :verdict AND calls > 0 ORDER BY total_ns DESC
