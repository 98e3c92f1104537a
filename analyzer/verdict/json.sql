-- One verdict as a JSON object. docs/analyzer.md describes it.
-- A subquery hands over JSON as plain text in newer SQLite, so each one goes through json().
WITH described AS (
    SELECT f.id, json_object(
        'id', f.id,
        'kind', kind,
        'ranks', json(ranks),
        'call', call,
        'confidence', confidence,
        'observed', json(iif(observed, 'true', 'false')),
        'caused_by', caused_by,
        'summary', printable(f.summary),
        'advice', printable(coalesce(advice, '')),
        'source', source,
        'events', json((SELECT json_group_array(event) FROM citations WHERE finding = f.id))
    ) AS object
    FROM findings f JOIN verdicts v ON v.id = f.verdict WHERE v.id = :verdict
    ORDER BY f.id IS NOT v.root_cause, f.id)
SELECT json_object(
    'schema', 1,
    'status', status,
    'job', json_object(
        'ranks', rank_count,
        'backend', printable(backend),
        'library', printable(library),
        'events', events,
        'run', run_id,
        'group', group_id,
        'incident', incident,
        'layers', json(coalesce('["' || replace(layers, ',', '","') || '"]', '[]')),
        'ranks_seen', (SELECT count(*) FROM ranks WHERE verdict = v.id),
        'first_call', first_call,
        'last_call', last_call),
    'root_cause', json((SELECT object FROM described WHERE id = v.root_cause)),
    'findings', json((SELECT json_group_array(json(object)) FROM described)),
    'symptoms', json((
        SELECT json_group_array(
            json_object('label', printable(label), 'summary', printable(summary)))
        FROM symptoms WHERE verdict = v.id)),
    'summary', printable(coalesce((SELECT summary FROM findings WHERE id = v.root_cause), summary)),
    'needs', printable(needs),
    'seen', printable(seen),
    'waiters', json(waiters),
    'suspects', json(suspects),
    'straggler', :straggler,
    'cuda_error', cuda_error,
    'advice', json((
        SELECT json_group_array(
            json_object('name', name, 'text', printable(text), 'source', source))
        FROM advice WHERE verdict = v.id)),
    'warnings', json((
        SELECT json_group_array(printable(message)) FROM warnings
        WHERE verdict = v.id OR verdict IS NULL AND :with_general_warnings)))
FROM verdicts v WHERE v.id = :verdict;
