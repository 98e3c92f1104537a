-- Advice on config and versions: each row is a name, the text, its source, and when it applies.
WITH fact AS (
	SELECT key, min(value) AS value, count(DISTINCT value) AS variants FROM facts WHERE verdict = :verdict
	GROUP BY key),
job AS (
	SELECT (SELECT library FROM verdicts WHERE id = :verdict) AS library,
		(SELECT value FROM fact WHERE key = 'config.algorithm') AS algorithm,
		(SELECT value FROM fact WHERE key = 'config.transport') AS transport,
		(SELECT value FROM fact WHERE key = 'version.framework') AS framework,
		(SELECT value FROM facts WHERE verdict = :verdict AND key = 'version.nccl'
			ORDER BY version_number(value) LIMIT 1) AS nccl,
		max(coalesce((SELECT value + 0 FROM fact WHERE key = 'config.nodes'), 0),
			coalesce((SELECT variants FROM fact WHERE key = 'host'), 0) *
			NOT EXISTS (SELECT 1 FROM fact WHERE key = 'config.transport' AND value = 'direct')) AS nodes,
		(SELECT nullif(value + 0, 0) FROM fact WHERE key = 'setting.queue_pairs') AS queue_pairs,
		coalesce((SELECT nullif(value + 0, 0) FROM fact WHERE key = 'setting.sms'), 16) AS sms,
		(SELECT value IN ('2', 'proxy') FROM fact WHERE key IN ('env.NCCL_GIN_TYPE', 'setting.gin_type')
			AND value NOT IN ('0', '-1') ORDER BY key DESC) AS uses_proxy)
INSERT INTO advice (verdict, name, text, source)
SELECT :verdict, 'nccl-too-old',
	printf('TensorRT-LLM''s NCCL EP back end needs NCCL 2.30.4 or later, and %s is loaded. Put a newer libnccl.so.2 '
		|| 'first on the library path.', nccl),
	'https://github.com/awslabs/awsome-distributed-ai/pull/1240'
FROM job WHERE framework LIKE 'tensorrt_llm%' AND version_number(nccl) < version_number('2.30.4')
UNION ALL
SELECT :verdict, 'too-few-queue-pairs',
	printf('High throughput across nodes needs at least two queue pairs for each SM: %d for %d SMs, not %d. '
		|| 'Raise num_qp_per_rank, or leave it on auto.', 2 * sms, sms, queue_pairs),
	'https://github.com/NVIDIA/TensorRT-LLM/issues/17714'
FROM job WHERE algorithm = 'ht' AND nodes > 1 AND queue_pairs < 2 * sms
UNION ALL
SELECT :verdict, 'int64-routing-ids',
	'The flat layout delivers routing ids as int64. A consumer such as TensorRT-LLM''s fused MoE needs them '
		|| 'narrowed to int32, with -1 kept.',
	'https://github.com/NVIDIA/TensorRT-LLM/pull/17715'
FROM job WHERE algorithm = 'ht' AND (
	EXISTS (SELECT 1 FROM calls WHERE verdict = :verdict AND layout = 'flat' AND routing_dtype = 'int64')
	OR NOT EXISTS (SELECT 1 FROM calls WHERE verdict = :verdict)
		AND NOT EXISTS (SELECT 1 FROM fact WHERE key = 'config.layout' AND value <> 'flat'))
UNION ALL
SELECT :verdict, 'first-dispatch-on-device-path',
	'On EFA, the first low-latency dispatch has hit an illegal access on a device-initiated path. Try the CPU '
		|| 'proxy (NCCL_GIN_TYPE=2), or high throughput with the flat layout.',
	'https://github.com/NVIDIA/TensorRT-LLM/issues/17714'
FROM job WHERE algorithm IS NOT 'ht' AND transport IS NOT 'proxy' AND transport IS NOT 'nccl' AND uses_proxy IS NOT 1
	AND (EXISTS (SELECT 1 FROM findings WHERE verdict = :verdict AND kind = 'illegal-access' AND call = 1)
		OR uses_proxy = 0 AND NOT EXISTS (SELECT 1 FROM verdicts WHERE id = :verdict))
UNION ALL
SELECT :verdict, 'no-combine-fence',
	'This build lacks the fence that 16842cd added to the low-latency combine. At large batches it can return a '
		|| 'few wrong rows with every signal right. Use a build that has that commit.',
	'https://github.com/NVIDIA/nccl-extensions/pull/8'
FROM job WHERE algorithm IS NOT 'ht' AND EXISTS (SELECT 1 FROM fact WHERE key = 'lacks.combine_fence' AND value <> '0')
UNION ALL
SELECT :verdict, 'mixed-versions',
	printf('The ranks load different versions of %s: %s. Use one image and one library path on all nodes.',
		iif(key = 'build', 'the EP library', substr(key, length('version.') + 1)), group_concat(side, '; ')),
	'the dumps'
FROM (SELECT key, value || ' on ' || rank_text(rank_set(rank)) AS side FROM facts
	WHERE verdict = :verdict AND key IN (SELECT key FROM fact WHERE variants > 1 AND (key GLOB 'version.*' OR key = 'build'))
	GROUP BY key, value LIMIT 12)
GROUP BY key HAVING count(*) > 1;
