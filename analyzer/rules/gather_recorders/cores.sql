-- Ties each core dump to a rank, and adds its fault.
-- After: ras

-- By its process if that is known; else by the kernel's adapter, if the group can be the whole job.
UPDATE verdicts SET (rank_count, library) = (
    SELECT coalesce(rank_count, max(k.ranks)), max(k.library)
    FROM recorder_files f JOIN core_kernels k ON k.file = f.id WHERE f.verdict = verdicts.id)
WHERE run_id IS NULL AND id IN (SELECT verdict FROM recorder_files WHERE source = 'core-dump');

CREATE TEMP TABLE cores AS
SELECT f.id AS file, f.name AS path, f.verdict, host, pid, f.time_ns, coalesce(
    (SELECT rank FROM core_owners WHERE (file, verdict) = (f.id, f.verdict)),
    (SELECT min(rank) FROM group_ranks JOIN processes p ON p.id = process
        WHERE verdict = f.verdict AND p.pid = f.pid AND instr(p.host || '.', f.host || '.') = 1
        GROUP BY NULL HAVING count(*) = 1),
    (SELECT min(k.rank) FROM core_kernels k
        WHERE file = f.id AND k.rank NOT NULL AND run_id IS NULL AND k.ranks IS rank_count
        GROUP BY NULL HAVING min(k.rank) = max(k.rank))) AS rank
FROM recorder_files f JOIN verdicts v ON v.id = f.verdict WHERE source = 'core-dump';
INSERT INTO seatings SELECT verdict, rank, NULL, host, pid, 'core-dump' FROM cores
WHERE rank NOT NULL;

-- The exceptions of cudadebugger.h, with the error that the job gets for each.
CREATE TEMP TABLE exceptions (exception INTEGER PRIMARY KEY, kind, code, what);
INSERT INTO exceptions VALUES
(-1, 'cuda-error', 719, 'a trap'),
(1, 'bad-access', 700, 'an illegal address'),
(2, 'failure', 714, 'a stack overflow'),
(3, 'failure', 714, 'a stack overflow'),
(4, 'failure', 715, 'an illegal instruction'),
(5, 'bad-access', 700, 'an address beyond its shared or local memory'),
(6, 'bad-access', 716, 'a misaligned address'),
(7, 'bad-access', 717, 'an address in the wrong address space'),
(8, 'failure', 718, 'a jump to a bad address'),
(9, 'failure', 714, 'a stack overflow'),
(10, 'bad-access', 700, 'an illegal address'),
(11, 'bad-access', 716, 'a misaligned address'),
(12, 'failure', 710, 'a failed assertion'),
(14, 'bad-access', 700, 'an illegal address'),
(17, 'bad-access', NULL, 'an address beyond its cluster''s shared memory'),
(18, 'bad-access', NULL, 'the shared memory of a block that was not there');

-- The kernel that says most in each dump. A fault that names no instruction may be flagged on every
-- kernel that ran.
CREATE TEMP TABLE core_leads AS
SELECT c.*, process, exception, coalesce(kind, 'failure') AS kind, code, place,
    k.name NOT NULL AND (exact OR kernels = 1) AS certain,
    json_object('what', coalesce(what, printf('an exception (number %d)', exception)), 'code', code,
        'kernel', k.name, 'line', line, 'library', library, 'op', op, 'ep_rank', k.rank,
        'ep_ranks', k.ranks, 'ep_call', iif(is_counter, generation, NULL), 'generation', generation,
        'path', path, 'host', host, 'pid', pid, 'others', iif(exact, 0, kernels - 1)) AS arguments
FROM cores c LEFT JOIN group_ranks USING (verdict, rank) LEFT JOIN (
    SELECT *, count(name) OVER own AS kernels, coalesce(line, name) AS place, row_number() OVER (
        own ORDER BY exception > 0 DESC, exact DESC, name IS NULL, library IS NULL) AS turn
    FROM core_kernels WINDOW own AS (PARTITION BY file)) k ON k.file = c.file AND turn = 1
    LEFT JOIN exceptions USING (exception);

INSERT INTO faults (verdict, process, kind, code, what, host, time_ns, place, source)
SELECT verdict, process, kind, code, json_extract(arguments, '$.what'), host, time_ns, place,
    'core-dump'
FROM core_leads WHERE exception;

INSERT INTO core_faults
SELECT verdict, process, kind, json_array(exception, place), time_ns, certain, arguments
FROM core_leads WHERE exception > 0;

-- A trap ends a wait that has timed out, so it marks a victim as often as a culprit.
INSERT INTO recorded_doubts
SELECT verdict, iif(exception, 9, 7.6), iif(exception, 'core.trap', 'core.running'), arguments, '[]'
FROM core_leads WHERE coalesce(exception, 0) <= 0 ORDER BY time_ns, file;
