-- No file names its run. This sorts the files of each recorder into recordings, one for each run,
-- which take the id of their first file.
CREATE TEMP TABLE recorded (file INTEGER PRIMARY KEY, recording INTEGER);

-- A rank in its first collective may wait for its peers' first until the timeout.
CREATE TEMP TABLE flights (file INTEGER PRIMARY KEY, rank, folder, backend, first_ns, last_ns,
    until_ns, first_record, last_record, entries, ended, has_stacks, active, era);
INSERT INTO flights
SELECT id, rank, rtrim(name, replace(name, '/', '')), max(backend), min(created_ns),
    max(created_ns),
    max(max(created_ns, coalesce(seen_ns, 0))) + iif(count(*) = 1, total(timeout_ns), 0),
    min(record), max(record), count(record), total(state IN ('ended', 'retired')),
    count(stack) > 0, active, NULL
FROM recorder_files LEFT JOIN flight_entries ON file = id WHERE source = 'flight-recorder'
GROUP BY id;
CREATE INDEX temp.flights_by_rank ON flights (rank);

-- The dumps of one run overlap in time. A rank that dies leaves the dump of the run before in
-- place.
UPDATE flights SET era = e.era FROM (
    SELECT file, total(gap) OVER (ORDER BY first_ns, file) AS era FROM (
        SELECT file, first_ns, first_ns > 1e9 + max(until_ns) OVER (
            ORDER BY first_ns, file ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS gap
        FROM flights WHERE entries)) e
WHERE e.file = flights.file;
UPDATE flights SET era = coalesce(e.era, e.newest, 0) FROM (
    SELECT file, max(era) OVER (PARTITION BY folder) AS era, max(era) OVER () AS newest
    FROM flights) e
WHERE e.file = flights.file AND NOT entries;

-- Two processes that are one rank at one time are of two jobs, which only folders tell apart.
-- Folders with two forms of one dump go together.
CREATE TEMP TABLE twin_eras AS
SELECT DISTINCT era FROM flights a JOIN flights b USING (era, rank, backend)
WHERE a.last_ns BETWEEN b.first_ns AND b.last_ns AND b.entries = b.last_record - b.first_record + 1
    AND NOT EXISTS (
        SELECT 1 FROM flight_entries
        WHERE (file, record, created_ns) = (b.file, a.last_record, a.last_ns));

INSERT INTO recorded
SELECT file, min(file) OVER (PARTITION BY era, iif(era IN twin_eras, home, NULL))
FROM (SELECT *, min(first_copy) OVER (PARTITION BY era, folder) AS home FROM (
    SELECT *, min(folder) OVER (PARTITION BY rank, coalesce(last_ns, -file)) AS first_copy
    FROM flights));

-- Reports of RAS that name one communicator are of one run. A text that names none says that all
-- was well, and goes with any report of its size.
CREATE TEMP TABLE reports AS
WITH firsts AS (
    SELECT file, min(min(file)) OVER (PARTITION BY communicator) AS first FROM ras_ranks
    GROUP BY file, communicator)
SELECT id AS file, ranks, time_ns, min(first) AS first
FROM recorder_files LEFT JOIN firsts ON file = id WHERE source = 'ras' GROUP BY id;
INSERT INTO recorded
SELECT r.file, coalesce(o.first, max(o.first) OVER same, min(r.file) OVER same)
FROM reports r LEFT JOIN reports o ON o.file = r.first WINDOW same AS (PARTITION BY r.ranks);

-- The core dumps of one fault come within minutes of each other.
INSERT INTO recorded
SELECT id, min(id) OVER (PARTITION BY era) FROM (
    SELECT id, total(gap) OVER (ORDER BY time_ns, id) AS era FROM (
        SELECT id, time_ns, time_ns > 120e9 + lag(time_ns) OVER (ORDER BY time_ns, id) AS gap
        FROM recorder_files WHERE source = 'core-dump'));
CREATE INDEX temp.recorded_by_recording ON recorded (recording);

-- Gloo lists only the ranks of its newest group, so its size is only the least that the job can
-- have had.
CREATE TEMP TABLE recordings (id INTEGER PRIMARY KEY, source, size, since_ns, time_ns, verdict);
INSERT INTO recordings
SELECT recording, source, max(coalesce(f.ranks, max(f.rank, coalesce((
        SELECT max(value) FROM json_each((
            SELECT ranks FROM flight_groups WHERE file = f.id ORDER BY length(ranks) DESC))
        WHERE f.id = recording), 0)) + 1)),
    min(coalesce(first_ns, time_ns)), max(coalesce(last_ns, time_ns)), NULL
FROM recorder_files f JOIN recorded r ON r.file = f.id LEFT JOIN flights USING (file)
GROUP BY recording;
