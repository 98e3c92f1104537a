-- The lines of the text report, about the worst verdict. Each is a head, which is printed as it is,
-- and a body, which is wrapped beside it.
WITH v AS (SELECT * FROM worst_first LIMIT 1),
root AS (SELECT f.* FROM findings f JOIN v ON f.id = v.root_cause),
sentences (position, text, rest) AS (
	SELECT 0, '', coalesce((SELECT summary FROM root), summary) FROM v
	UNION ALL
	SELECT position + 1, iif(instr(rest, '. '), substr(rest, 1, instr(rest, '. ')), rest),
		iif(instr(rest, '. '), substr(rest, instr(rest, '. ') + 2), '')
	FROM sentences WHERE rest <> ''),
effects (id) AS (
	SELECT id FROM root
	UNION SELECT f.id FROM findings f JOIN effects e ON f.caused_by = e.id),
listed AS (
	SELECT f.id IN effects AS follows, FALSE AS is_symptom, f.id, replace(f.kind, '-', ' ') AS label,
		f.summary || iif(f.confidence = 'proven', '', ' (' || f.confidence || ')') AS summary
	FROM findings f JOIN v ON f.verdict = v.id WHERE f.id IS NOT v.root_cause AND f.summary IS NOT v.summary
	UNION ALL
	SELECT coalesce((SELECT observed FROM root), FALSE), TRUE, s.rowid, s.label, s.summary
	FROM symptoms s JOIN v ON s.verdict = v.id),
aligned AS (
	SELECT *, printf('  %-*s  ', max(length(label)) OVER (), label) AS head FROM listed),
steps AS (
	SELECT 0 AS position, advice AS text FROM root WHERE advice <> ''
	UNION ALL
	SELECT a.rowid, a.text || iif(a.source LIKE 'http%', ' (' || a.source || ')', '')
	FROM advice a JOIN v ON a.verdict = v.id),
others AS (
	SELECT row_number() OVER () AS position, * FROM (
		SELECT o.*, f.kind, f.confidence, f.ranks, f.call FROM worst_first o LEFT JOIN findings f ON f.id = o.root_cause
		WHERE o.id <> (SELECT id FROM v)
		ORDER BY o.status = 'fault' DESC, o.status = 'inconclusive' DESC, o.id)),
notes AS (
	SELECT row_number() OVER (ORDER BY w.rowid) AS position, w.message
	FROM warnings w, v WHERE w.verdict IS NULL OR w.verdict = v.id),
lines (section, position, head, body) AS (
	SELECT 1, 0, printf('Root cause: %s (%s%s)', replace(kind, '-', ' '), confidence,
		iif(observed, '', '; a hazard that did no visible harm this time')), NULL FROM root
	UNION ALL SELECT 1, 0, iif(status = 'clean', 'Clean: no fault found', 'Inconclusive: cannot tell the cause'), NULL
		FROM v WHERE root_cause IS NULL
	UNION ALL SELECT 1, 1 + position / 1e6, '  ', text FROM sentences WHERE text <> ''
	UNION ALL SELECT 1, 2, '  ', printf('Look at %s first.', rank_text(suspects))
		FROM v WHERE root_cause IS NULL AND suspects <> '[]'
	UNION ALL SELECT DISTINCT 3 - follows, 0, iif(follows, 'It led to', 'Also seen'), NULL FROM listed
	UNION ALL SELECT 3 - follows, row_number() OVER (ORDER BY is_symptom, id), head, summary FROM aligned
	UNION ALL SELECT 4, 0, 'What would decide it', NULL FROM v WHERE needs IS NOT NULL
	UNION ALL SELECT 4, 1, '  ', needs FROM v WHERE needs IS NOT NULL
	UNION ALL SELECT DISTINCT 5, -1, iif((SELECT id FROM root), 'What to do', 'Advice'), NULL FROM steps
	UNION ALL SELECT 5, position, '  ', text FROM steps
	UNION ALL SELECT 6, 0, 'Seen: ', seen FROM v WHERE seen IS NOT NULL
	UNION ALL SELECT 7, 0, printf('That was %s. Other verdicts:', iif(run_id IS NULL, 'from the logs',
		printf('run %.8s, group %.8s%s', run_id, ltrim(group_id, '0') || iif(ltrim(group_id, '0') = '', '0', ''),
			iif(incident, ', incident ' || incident, '')))), NULL FROM v WHERE EXISTS (SELECT 1 FROM others)
	UNION ALL SELECT 7, position, iif(run_id IS NULL, '  logs: ', printf('  run %.8s, group %.8s%s: ', run_id,
			ltrim(group_id, '0') || iif(ltrim(group_id, '0') = '', '0', ''), iif(incident, ', incident ' || incident, ''))),
		iif(kind IS NULL, status, printf('%s (%s), %s%s', replace(kind, '-', ' '), confidence, rank_text(ranks),
			coalesce(', call ' || call, '')))
		FROM others WHERE position <= 6
	UNION ALL SELECT 7, 1e9, '  ', printf('and %d more: see --json', count(*)) FROM others WHERE position > 6 GROUP BY NULL
	UNION ALL SELECT 8, position, 'Warning: ', message FROM notes WHERE position <= 8
	UNION ALL SELECT 8, 1e9, 'Warning: ', printf('%d more: see --json', count(*)) FROM notes WHERE position > 8 GROUP BY NULL)
SELECT head, body FROM lines WHERE head <> '  ' OR body IS NOT NULL ORDER BY section, position;
