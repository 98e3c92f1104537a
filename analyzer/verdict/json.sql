-- One verdict as a JSON object. docs/analyzer.md describes it.
WITH described AS (
	SELECT f.id, f.verdict, json_object(
		'id', f.id, 'kind', f.kind, 'ranks', json(f.ranks), 'call', f.call, 'confidence', f.confidence,
		'observed', json(iif(f.observed, 'true', 'false')), 'caused_by', f.caused_by,
		'summary', printable(f.summary), 'advice', printable(coalesce(f.advice, '')), 'source', f.source,
		'events', (SELECT json_group_array(event) FROM citations WHERE finding = f.id)) AS object
	FROM findings f JOIN verdicts v ON v.id = f.verdict WHERE v.id = :verdict
	ORDER BY f.id IS NOT v.root_cause, f.id)
SELECT json_object(
	'schema', 1,
	'status', v.status,
	'job', json_object('ranks', v.rank_count, 'backend', printable(v.backend), 'library', printable(v.library),
		'events', v.events, 'run', v.run_id, 'group', v.group_id, 'incident', v.incident,
		'layers', json(coalesce('["' || replace(v.layers, ',', '","') || '"]', '[]')),
		'ranks_seen', (SELECT count(*) FROM ranks WHERE verdict = v.id),
		'first_call', v.first_call, 'last_call', v.last_call),
	'root_cause', json((SELECT object FROM described WHERE id = v.root_cause)),
	'findings', (SELECT json_group_array(json(object)) FROM described),
	'symptoms', (SELECT json_group_array(json_object('label', printable(label), 'summary', printable(summary)))
		FROM symptoms WHERE verdict = v.id),
	'summary', printable(coalesce((SELECT summary FROM findings WHERE id = v.root_cause), v.summary)),
	'needs', printable(v.needs),
	'seen', printable(v.seen),
	'waiters', json(v.waiters),
	'suspects', json(v.suspects),
	'straggler', :straggler,
	'cuda_error', v.cuda_error,
	'advice', (SELECT json_group_array(json_object('name', name, 'text', printable(text), 'source', source))
		FROM advice WHERE verdict = v.id),
	'warnings', (SELECT json_group_array(printable(message)) FROM warnings
		WHERE verdict = v.id OR verdict IS NULL AND :with_general_warnings))
FROM verdicts v WHERE v.id = :verdict;
