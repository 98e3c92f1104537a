-- Advice on config and versions. Each piece is a name, its text, its source, and when it applies.
WITH fact AS (
    SELECT key, min(value) AS value, count(DISTINCT value) AS variants
    FROM facts WHERE verdict = :verdict GROUP BY key),
setup AS (
    SELECT min(value) FILTER (WHERE key = 'config.algorithm') IS 'ht' AS high_throughput,
        min(value) FILTER (WHERE key = 'config.layout') AS layout,
        min(value) FILTER (WHERE key = 'config.transport') AS transport,
        min(value) FILTER (WHERE key = 'version.framework') AS framework,
        min(value + 0) FILTER (WHERE key = 'config.nodes') AS nodes,
        min(variants) FILTER (WHERE key = 'host') AS hosts,
        -- 0 stands for a choice that is left to the library.
        nullif(min(value + 0) FILTER (WHERE key = 'setting.queue_pairs'), 0) AS queue_pairs,
        coalesce(nullif(min(value + 0) FILTER (WHERE key = 'setting.sms'), 0), 16) AS sms,
        coalesce(min(value) FILTER (WHERE key = 'setting.gin_type'),
            min(value) FILTER (WHERE key = 'env.NCCL_GIN_TYPE')) AS gin_type
    FROM fact),
job AS (
    SELECT *,
        NOT EXISTS (SELECT 1 FROM verdicts WHERE id = :verdict) AS yet_to_run,
        coalesce(nodes > 1, hosts > 1 AND transport IS NOT 'direct') AS crosses_nodes,
        transport IN ('proxy', 'nccl') OR gin_type IN ('2', 'proxy') AS through_host,
        gin_type IN ('3', '4', 'gdaki', 'gpi') AS device_initiated,
        (SELECT value FROM facts WHERE verdict = :verdict AND key = 'version.nccl'
            ORDER BY version_number(value)) AS oldest_nccl
    FROM setup),
mixed_versions AS (
    SELECT iif(key = 'build', 'the EP library', substr(key, length('version.') + 1)) AS name,
        f.value || ' on ' || rank_text(rank_set(rank)) AS side
    FROM fact JOIN facts f USING (key)
    WHERE f.verdict = :verdict AND variants > 1 AND (key GLOB 'version.*' OR key = 'build')
    GROUP BY key, f.value LIMIT 12),
pieces (name, text, source) AS (
    SELECT 'nccl-too-old',
        'TensorRT-LLM''s NCCL EP back end needs NCCL 2.30.4 or later, and ' || oldest_nccl
            || ' is loaded. Put a newer libnccl.so.2 first on the library path.',
        'https://github.com/awslabs/awsome-distributed-ai/pull/1240'
    FROM job
    WHERE framework LIKE 'tensorrt_llm%'
        AND version_number(oldest_nccl) < version_number('2.30.4')

    UNION ALL SELECT 'too-few-queue-pairs',
        'High throughput across nodes needs at least two queue pairs for each SM: '
            || printf('%d for %d SMs, not %d. ', 2 * sms, sms, queue_pairs)
            || 'Raise num_qp_per_rank, or leave it on auto.',
        'https://github.com/NVIDIA/TensorRT-LLM/issues/17714'
    FROM job WHERE high_throughput AND crosses_nodes AND queue_pairs < 2 * sms

    UNION ALL SELECT 'int64-routing-ids',
        'The flat layout delivers routing ids as int64. A consumer such as TensorRT-LLM''s '
            || 'fused MoE needs them narrowed to int32, with -1 kept.',
        'https://github.com/NVIDIA/TensorRT-LLM/pull/17715'
    FROM job
    WHERE high_throughput AND iif(yet_to_run, coalesce(layout, 'flat') = 'flat', EXISTS (
        SELECT 1 FROM calls c
        WHERE verdict = :verdict AND c.layout = 'flat' AND routing_dtype = 'int64'))

    UNION ALL SELECT 'first-dispatch-on-device-path',
        'On EFA, the first low-latency dispatch has hit an illegal access on a '
            || 'device-initiated path. Try the CPU proxy (NCCL_GIN_TYPE=2), '
            || 'or high throughput with the flat layout.',
        'https://github.com/NVIDIA/TensorRT-LLM/issues/17714'
    FROM job
    WHERE NOT high_throughput AND through_host IS NOT TRUE AND iif(yet_to_run, device_initiated,
        EXISTS (SELECT 1 FROM findings
            WHERE verdict = :verdict AND kind = 'illegal-access' AND call = 1))

    UNION ALL SELECT 'no-combine-fence',
        'This build lacks the fence that 16842cd added to the low-latency combine. '
            || 'At large batches it can return a few wrong rows with every signal right. '
            || 'Use a build that has that commit.',
        'https://github.com/NVIDIA/nccl-extensions/issues/8'
    FROM job, fact WHERE NOT high_throughput AND key = 'lacks.combine_fence' AND value <> '0'

    UNION ALL SELECT 'mixed-versions',
        printf('The ranks load different versions of %s: %s. ', name, group_concat(side, '; '))
            || 'Use one image and one library path on all nodes.',
        'the dumps'
    FROM mixed_versions GROUP BY name HAVING count(*) > 1)
INSERT INTO advice (verdict, name, text, source) SELECT :verdict, * FROM pieces;
