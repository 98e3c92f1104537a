SELECT json_array(rank, printable(substr(host, 1, 64)), process, error, clock_error_ns)
FROM ranks WHERE verdict = :verdict
