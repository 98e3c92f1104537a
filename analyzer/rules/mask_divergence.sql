-- One rank masked a peer that another rank went on using, or that went on waiting for it.
WITH masked AS MATERIALIZED (
	SELECT m.*, NOT EXISTS (SELECT 1 FROM waits w
			WHERE (w.verdict, w.rank, w.call, w.peer) = (m.verdict, m.rank, m.call, m.peer)) AS unprompted
	FROM masks m JOIN members r USING (rank)
	WHERE m.verdict = :verdict AND m.masked AND m.call >= r.judged_from),
targets AS MATERIALIZED (
	SELECT peer, min(call) AS call, max(unprompted) AS unprompted FROM masked GROUP BY peer),
dissents AS MATERIALIZED (
	SELECT t.peer, t.call, (
		SELECT rank_set(o.rank) FROM members o
		WHERE o.intact AND NOT EXISTS (SELECT 1 FROM masks x
				WHERE (x.verdict, x.peer, x.rank) = (:verdict, t.peer, o.rank))
			AND iif(o.rank = t.peer, t.unprompted AND o.waited_in >= t.call, o.calls_ended >= t.call
				-- A rank that ends the call on its own has no opinion.
				AND NOT EXISTS (SELECT 1 FROM waits w
					WHERE (w.verdict, w.rank, w.call, w.peer) = (:verdict, o.rank, t.call, t.peer)))) AS ranks
	FROM targets t),
first AS (
	SELECT m.*, d.ranks AS dissenters FROM masked m JOIN dissents d USING (peer, call)
	WHERE d.ranks <> '[]' ORDER BY m.call, m.unprompted DESC, m.rank LIMIT 1),
maskers AS (SELECT rank_set(m.rank) AS ranks FROM masked m JOIN first USING (peer, call, unprompted))
INSERT INTO findings (verdict, kind, ranks, call, confidence, summary, events)
SELECT :verdict, 'mask-divergence', maskers.ranks, f.call,
	-- After a timeout the question is why the signal did not come.
	iif(f.unprompted, 'proven', 'possible'),
	printf('R%s masked rank %d in call %d%s, while %s went on as if it were active.',
		substr(rank_text(maskers.ranks), 2), f.peer, f.call,
		iif(f.unprompted, ' with no timeout', ' after a timeout'), rank_text(f.dissenters)),
	json_array(f.event)
FROM first f, maskers;
