-- The database behind every report. Times are nanoseconds; a set of ranks is a sorted JSON array.

-- One for each run, group and incident.
CREATE TABLE verdicts (
    id         INTEGER PRIMARY KEY,
    run_id     TEXT,    -- 16 hex digits; NULL if the verdict rests on logs alone
    group_id   TEXT,    -- NULL too for the job's processes as a whole, numbered by job rank
    incident   INTEGER, -- counts the run's faults from 1; 0: none
    status     TEXT NOT NULL DEFAULT 'inconclusive', -- clean, fault or inconclusive
    root_cause INTEGER REFERENCES findings,
    summary    TEXT,    -- without a root cause: what is known
    needs      TEXT,    -- if inconclusive: the evidence that would decide it
    seen       TEXT,    -- what the verdict covered
    rank_count INTEGER,
    backend    TEXT,    -- cuda, cpu or sim
    library    TEXT,
    layers     TEXT,    -- out of api, launch, device and log, with commas between
    events     INTEGER NOT NULL DEFAULT 0,
    first_call INTEGER,
    last_call  INTEGER,
    cuda_error INTEGER,
    waiters    TEXT NOT NULL DEFAULT '[]', -- ranks that were stuck in a wait or timed out
    suspects   TEXT NOT NULL DEFAULT '[]', -- ranks to look at first; never mere victims
    time_ns    INTEGER, -- of the incident, since 1970 in UTC
    part_of    INTEGER REFERENCES verdicts -- that tells all that this one does, in its place
);

-- The first row is the verdict that reports lead with.
CREATE VIEW worst_first AS
SELECT v.* FROM verdicts v LEFT JOIN findings f ON f.id = v.root_cause
WHERE v.part_of IS NULL
ORDER BY v.status = 'fault' DESC, v.status = 'inconclusive' DESC, f.observed DESC,
    f.confidence = 'proven' DESC, f.confidence = 'likely' DESC, v.id;

-- The files behind a verdict. Snapshots of one ring are merged.
CREATE TABLE dumps (
    verdict       INTEGER NOT NULL REFERENCES verdicts,
    rank          INTEGER NOT NULL,
    path          TEXT NOT NULL,
    ordinal       INTEGER, -- counts the ring's snapshots from 1; NULL for a raw ring
    time_ns       INTEGER,
    -- request, timeout, cuda-error, hang, death, sigterm, exit, peer or recovery
    reason        TEXT,
    process       TEXT,    -- alive, exited, killed, gone or unknown
    damaged_blocks INTEGER NOT NULL,
    notes         TEXT     -- thread states, children, the output of --on-dump
);

-- The ranks that have a dump.
CREATE TABLE ranks (
    verdict          INTEGER NOT NULL REFERENCES verdicts,
    rank             INTEGER NOT NULL,
    host             TEXT,
    gpu              TEXT,
    pid              INTEGER,
    first_reason     TEXT,    -- dumps.reason of its first snapshot in the incident
    first_process    TEXT,    -- dumps.process of that snapshot, or closed
    first_calls_made INTEGER, -- calls_made at that snapshot
    process          TEXT,    -- as of its last snapshot
    exit_code        INTEGER, -- the exit status, or the signal that killed it
    gone_ns          INTEGER, -- when it was seen to have ended
    seen_ns          INTEGER, -- when its last snapshot was taken
    closed           INTEGER, -- 1: it destroyed the group in good order
    calls_made       INTEGER, -- by the host
    calls_ended      INTEGER, -- on the device
    judged_from      INTEGER, -- earlier calls belong to earlier incidents
    recorded_from    INTEGER, -- the oldest call of which device records are left
    error            INTEGER, -- its first sticky CUDA error
    error_api        TEXT,    -- the function that returned it
    error_ns         INTEGER,
    timeout_ns       INTEGER, -- device clock: when it first gave up on a wait
    open_call        INTEGER, -- the first call that had not ended; NULL if all had
    open_phase       TEXT,    -- of that call: send or receive; NULL if it was not seen to start
    captures         INTEGER, -- calls that went into a graph
    outputs_checked  INTEGER, -- calls whose output the program checked
    wrong_call       INTEGER, -- the first of them that was wrong
    last_kernel      TEXT,    -- the last one that any library launched
    probed           INTEGER, -- 1: its kernels' records were read
    intact           INTEGER, -- 1: no part of its dumps is damaged or lost
    checksummed      INTEGER, -- 1: snapshots; 0: a raw ring, in which damage can go unseen
    outdated         INTEGER, -- 1: dumped before the incident only, and ran on
    torn_records     INTEGER,
    -- Subtract these from its times to put all ranks on one clock.
    device_offset_ns INTEGER NOT NULL DEFAULT 0,
    host_offset_ns   INTEGER NOT NULL DEFAULT 0,
    clock_error_ns   INTEGER, -- of device_offset_ns; NULL: no signal bounds it
    process_token    INTEGER, -- the same in all rings of a process; NULL in format 1
    created_ns       INTEGER, -- when its ring was opened
    first_seen_ns    INTEGER, -- when its first snapshot in the incident was taken
    first_calls_ended INTEGER, -- calls_ended at that snapshot
    group_index      INTEGER, -- counts its process's groups from 0
    PRIMARY KEY (verdict, rank)
) WITHOUT ROWID;

-- What a ring says about itself; eptrace/format.h lists the keys.
CREATE TABLE facts (
    verdict INTEGER NOT NULL,
    rank    INTEGER NOT NULL,
    key     TEXT NOT NULL,
    value   TEXT NOT NULL,
    PRIMARY KEY (verdict, key, rank)
) WITHOUT ROWID;

-- A dispatch or combine on one rank. NULL: not recorded, or overwritten since.
CREATE TABLE calls (
    verdict       INTEGER NOT NULL,
    call          INTEGER NOT NULL, -- counts the rank's calls in the group from 1
    rank          INTEGER NOT NULL,
    op            TEXT,    -- dispatch or combine
    handle        INTEGER,
    state         TEXT,    -- called, enqueued, started, sent (awaits its receive launch) or ended
    split         INTEGER, -- 1: it sends and receives in two launches
    while_pending INTEGER, -- 1: made between another call's send and its completion
    graph         INTEGER, -- the capture that it was replayed from
    preceded_by   TEXT,    -- barrier, reset or overwrite, if one came since the call before
    tokens        INTEGER,
    hidden        INTEGER,
    topk          INTEGER,
    layout        TEXT,
    dtype         TEXT,
    routing_dtype TEXT,
    recv_capacity INTEGER,
    recv_tokens   INTEGER, -- the sum of the counts that peers sent it
    sequence_hash INTEGER, -- of the op and handle of every call so far
    signals       TEXT,    -- how its slots are made ready: cleaned, tagged, reset, unknown, or
                           -- barrier: they only rise, or the call passes a barrier
    buffer        INTEGER, -- that holds its slots; a regrown one has a new number
    bank          INTEGER,
    bank_address  INTEGER, -- the first slot that it polls
    cleans_address INTEGER, -- the first slot that it zeroes
    generation    INTEGER,
    inferred      INTEGER, -- 1: bank and ranges follow from the build, and were not seen
    staging_start INTEGER, -- payload ranges, without their ends
    staging_end   INTEGER,
    receive_start INTEGER,
    receive_end   INTEGER,
    wrong         INTEGER, -- wrong output elements, if the program checked them
    host_ns       INTEGER, -- host clock: the time of host_event
    start_ns      INTEGER, -- device clock
    end_ns        INTEGER,
    host_event    INTEGER, -- its LAUNCH, or else its CALL
    first_event   INTEGER, -- its device records have the ids from here to last_event
    last_event    INTEGER,
    max_tokens    INTEGER, -- these four only where an adapter reads them call by call
    experts       INTEGER,
    channels      INTEGER,
    queue_tokens  INTEGER,
    replay_calls  INTEGER, -- in the first call of a replay: how many that has
    unordered     INTEGER, -- 1: its stream did not wait for the call before, which had not ended
    PRIMARY KEY (verdict, call, rank)
) WITHOUT ROWID;

-- Calls that the library turned down. They took no number.
CREATE TABLE refusals (
    verdict INTEGER NOT NULL,
    rank    INTEGER NOT NULL,
    call    INTEGER NOT NULL, -- the number that it would have had
    op      TEXT,
    tokens  INTEGER,
    code    INTEGER,
    api     TEXT,
    event   INTEGER
);

-- Every host event and device record. Until it is saved, the database reads them from the dumps,
-- and is quick to filter on id, or on verdict, rank and call.
CREATE TABLE events (
    id         INTEGER PRIMARY KEY,
    verdict    INTEGER,
    rank       INTEGER,
    call       INTEGER,
    kind       TEXT,    -- as in eptrace/format.h: CALL, LAUNCH, DISP_START, CNT_SENT, FLAG_GOT, ...
    time_ns    INTEGER, -- on the rank's own host or device clock
    peer       INTEGER, -- the other rank of a signal
    bank       INTEGER,
    slot       INTEGER, -- within the bank, at the receiver
    value      INTEGER, -- the raw word; a clean's slots; a start's phases; a reader's block
    outcome    TEXT,    -- of a poll that ended: see matches
    sent_event INTEGER, -- the signal that the poll read
    detail     TEXT     -- host events, and only they, have one: a JSON object
);

-- Events with all ranks' times on one clock.
CREATE VIEW timeline AS
SELECT e.*, e.time_ns - iif(e.detail IS NULL, r.device_offset_ns, r.host_offset_ns) AS common_ns
FROM events e JOIN ranks r USING (verdict, rank);

-- Polls that took something other than their own call's signal, or could have, and reads that came
-- too early. Only the first and the last few thousand of a verdict are kept.
CREATE TABLE anomalies (
    verdict    INTEGER NOT NULL,
    rank       INTEGER NOT NULL,
    call       INTEGER NOT NULL,
    kind       TEXT NOT NULL, -- early-read, or an outcome of matches
    proven     INTEGER NOT NULL,
    peer       INTEGER,
    bank       INTEGER,
    slot       INTEGER,
    signal     TEXT,    -- what was taken: count or flag
    sent_call  INTEGER, -- the call that it came from
    own_sent   INTEGER, -- 0: the peer had not sent the right signal by then
    gap_ns     INTEGER, -- how early a read was
    event      INTEGER,
    other_event INTEGER -- the signal that was taken; for an early read, the poll
);
CREATE INDEX anomalies_by_call ON anomalies (verdict, kind, call);

-- Waits that timed out or were still open, and what became of the awaited signal.
CREATE TABLE waits (
    verdict    INTEGER NOT NULL,
    rank       INTEGER NOT NULL,
    call       INTEGER NOT NULL,
    peer       INTEGER, -- NULL: not known
    bank       INTEGER,
    slot       INTEGER,
    value      INTEGER, -- the word last seen
    ending     TEXT NOT NULL, -- open, timeout, masked, or error (no probes: the launch failed)
    until_ns   INTEGER, -- device clock: the timeout, or the snapshot
    waited_ns  INTEGER,
    stuck      INTEGER NOT NULL, -- 0: it may have been about to end
    -- unsent, late (sent after the wait gave up), elsewhere (sent to another slot), wiped,
    -- overwritten, rejected (it came, but of another generation), unread (the waiter did not look),
    -- lost, or unknown
    fate       TEXT NOT NULL,
    proven     INTEGER NOT NULL,
    place      TEXT,    -- of a loss: before-proxy, in-proxy, network, after-proxy or delayed
    other_call INTEGER, -- the call that wiped or overwrote it
    event      INTEGER,
    sent_event INTEGER,
    other_event INTEGER, -- the clean or the later signal
    added      INTEGER  -- 1: the slot counts its signals, so an earlier one may be what it lacks
);
CREATE INDEX waits_by_rank ON waits (verdict, rank, call);
CREATE INDEX waits_by_peer ON waits (verdict, peer, call);

-- Each poll with the signal that it read or waited for. The outcome is a fate from waits, or ok,
-- stale, future, crossed, uncleaned or unmatched: see docs/database.md.
CREATE VIEW matches AS
SELECT g.verdict, g.rank, g.call, g.peer, g.bank, g.slot, g.value, g.outcome,
    g.id AS event, g.time_ns AS got_ns, g.sent_event, s.call AS sent_call, s.time_ns AS sent_ns
FROM events g LEFT JOIN events s ON s.id = g.sent_event WHERE g.outcome IS NOT NULL
UNION ALL
SELECT w.verdict, w.rank, w.call, w.peer, w.bank, w.slot, w.value, w.fate,
    w.event, w.until_ns, w.sent_event, s.call, s.time_ns
FROM waits w LEFT JOIN events s ON s.id = w.sent_event;

-- How long each rank's polls took, by the peer awaited, from the start of the receiving launch.
CREATE TABLE wait_times (
    verdict    INTEGER NOT NULL,
    rank       INTEGER NOT NULL,
    peer       INTEGER NOT NULL,
    calls      INTEGER NOT NULL,
    total_ns   INTEGER NOT NULL,
    max_ns     INTEGER NOT NULL,
    times_last INTEGER NOT NULL, -- calls in which this peer's signal was the last to come
    PRIMARY KEY (verdict, rank, peer)
) WITHOUT ROWID;

-- Each rank's own signal slots, as the supervisor read them at the fault.
CREATE TABLE signal_words (
    verdict INTEGER NOT NULL,
    rank    INTEGER NOT NULL,
    buffer  INTEGER NOT NULL,
    bank    INTEGER NOT NULL,
    slot    INTEGER NOT NULL,
    value   INTEGER NOT NULL, -- the low 32 bits
    time_ns INTEGER NOT NULL  -- host clock: when the reading began
);

-- Peers that a rank masked or unmasked.
CREATE TABLE masks (
    verdict INTEGER NOT NULL,
    rank    INTEGER NOT NULL,
    call    INTEGER NOT NULL,
    peer    INTEGER,
    masked  INTEGER NOT NULL,
    event   INTEGER
);
CREATE INDEX masks_by_peer ON masks (verdict, peer, rank);

-- The job's own marks, such as its step. Of two rows with one call, the longer holds.
CREATE TABLE marks (
    verdict      INTEGER NOT NULL,
    rank         INTEGER NOT NULL,
    name         TEXT,
    place        INTEGER, -- of the name, in the order of first use
    number       INTEGER, -- NULL: another thread set it, so it is not known
    communicator TEXT,    -- whose collectives the next two count; NULL: the group's calls
    call         INTEGER, -- the first that had it; 0: the rank's newest mark, when it was dumped
    last_call    INTEGER  -- the last that is known to have had it
);
CREATE INDEX marks_by_call ON marks (verdict, communicator, name, rank, call, last_call);

-- The next four tables are filled from every source alike. `source` is dump or log.

-- A process, as one incident found it.
CREATE TABLE processes (
    id         INTEGER PRIMARY KEY,
    run_id     TEXT,
    incident   INTEGER,
    host       TEXT,
    pid        INTEGER,
    gpu        TEXT,
    job_rank   INTEGER, -- as the launcher numbers it
    state      TEXT,    -- when last seen: alive, exited, killed, gone or unknown
    exit_code  INTEGER, -- the exit status, or the signal that killed it
    stopped    INTEGER, -- 1: a snapshot found it stopped by a signal
    alive_ns   INTEGER, -- its own clock: when it was last seen alive
    ended_ns   INTEGER, -- when it was first seen to have ended
    kernels    TEXT,    -- a JSON array of names: its stream stands at one of these, in their order
    source     TEXT NOT NULL
);

-- Which process is which rank of a verdict.
CREATE TABLE group_ranks (
    verdict INTEGER NOT NULL,
    rank    INTEGER NOT NULL,
    process INTEGER NOT NULL REFERENCES processes,
    PRIMARY KEY (verdict, rank)
) WITHOUT ROWID;
CREATE INDEX group_ranks_by_process ON group_ranks (process);

-- The wait graph: who waited for whom, in an EP call or a collective.
CREATE TABLE wait_edges (
    process   INTEGER REFERENCES processes,
    awaited   INTEGER REFERENCES processes, -- NULL: not known, or it has no dump
    verdict   INTEGER, -- of the EP group in which it waited
    peer      INTEGER, -- the awaited rank of that group
    channel   TEXT NOT NULL, -- ep or nccl
    scope     TEXT,    -- the communicator
    op        TEXT,
    number    INTEGER, -- of the call or the collective
    ending    TEXT,    -- these five as in waits
    stuck     INTEGER,
    fate      TEXT,
    proven    INTEGER,
    waited_ns INTEGER,
    since_ns  INTEGER, -- the waiter's host clock: when the wait began
    event     INTEGER,
    source    TEXT NOT NULL
);
CREATE INDEX wait_edges_by_verdict ON wait_edges (verdict, peer, number);
CREATE INDEX wait_edges_by_process ON wait_edges (process);
CREATE INDEX wait_edges_by_awaited ON wait_edges (awaited);

-- What went wrong in a process or on a node, other than a wait.
CREATE TABLE faults (
    id      INTEGER PRIMARY KEY,
    verdict INTEGER,
    process INTEGER REFERENCES processes, -- NULL: nothing ties it to one
    -- hardware, bad-access, overflow, network, cuda-error, failure, ended or effect
    kind    TEXT NOT NULL,
    code    INTEGER, -- the CUDA error
    what    TEXT,
    host    TEXT,
    gpu     TEXT,
    time_ns INTEGER,
    weak    INTEGER NOT NULL DEFAULT 0, -- 1: it may be the effect of something else
    after_waits INTEGER, -- 1: its log has a wait before it
    place   TEXT,    -- the file and line that report it, or the function that returned it
    source  TEXT NOT NULL
);
CREATE INDEX faults_by_process ON faults (process, verdict);

-- The process rings of a run and incident have a verdict of their own, with no group. These tables
-- show each ring at its first snapshot of the incident, or at its last if there was no incident.
CREATE TABLE process_rings (
    verdict   INTEGER NOT NULL,
    rank      INTEGER NOT NULL,
    seen_ns   INTEGER NOT NULL, -- the snapshot's time, or the process's end
    oldest_ns INTEGER,          -- of the oldest launch on record
    launches  INTEGER NOT NULL, -- entries on record
    kernels   INTEGER NOT NULL, -- launched since the process began
    exact     INTEGER NOT NULL, -- 1: --exact told which kernels were running
    halted    INTEGER NOT NULL, -- 1: the process had ended, or had a sticky CUDA error
    compiling INTEGER NOT NULL, -- 1: it went on to load a module before it next communicated
    last_collectives INTEGER NOT NULL, -- how many are on record without a gap
    PRIMARY KEY (verdict, rank)
) WITHOUT ROWID;

CREATE TABLE streams (
    verdict  INTEGER NOT NULL,
    rank     INTEGER NOT NULL,
    stream   INTEGER NOT NULL,
    handle   INTEGER,
    device   INTEGER,
    enqueued INTEGER NOT NULL, -- its newest position
    ended    INTEGER NOT NULL, -- the position up to which a mark shows that all has ended
    held     INTEGER NOT NULL, -- 1: it has a mark ahead of it, so it is surely not idle
    moved_ns INTEGER,          -- when it last passed a mark or got busy
    still_ns INTEGER,          -- how long ago that was; NULL if it is idle
    moved_on INTEGER NOT NULL, -- 1: a later snapshot shows it further on
    PRIMARY KEY (verdict, rank, stream)
) WITHOUT ROWID;

-- A process's place in a communicator of NCCL.
CREATE TABLE communicators (
    verdict      INTEGER NOT NULL,
    rank         INTEGER NOT NULL,
    communicator TEXT NOT NULL,    -- 16 hex digits, the same on all its ranks
    comm_rank    INTEGER NOT NULL, -- within the communicator, not the job
    size         INTEGER NOT NULL,
    collectives  INTEGER NOT NULL, -- enqueued so far, without sends and receives
    in_the_end   INTEGER,          -- the same at the last snapshot
    closed       INTEGER NOT NULL, -- 1: the process had destroyed it, or was doing so
    PRIMARY KEY (verdict, communicator, rank, comm_rank)
) WITHOUT ROWID;

-- What a process gave its streams to do. The nodes of a replay follow its row of kind graph.
CREATE TABLE launches (
    verdict      INTEGER NOT NULL,
    rank         INTEGER NOT NULL,
    id           INTEGER NOT NULL, -- rises in the order of launching
    step         INTEGER NOT NULL, -- the id of the first operation of the same kernel
    stream       INTEGER NOT NULL,
    position     INTEGER NOT NULL, -- on the stream; nodes have that of their graph
    time_ns      INTEGER,          -- host clock
    -- kernel, collective, ep, graph, wait (for another stream), node (one that is no kernel), or
    -- unknown (no longer on record)
    kind         TEXT NOT NULL,
    name         TEXT,    -- of the kernel: demangled, without parameters, at most 100 bytes
    -- ended; entered (the stream got to it, and may have gone on); candidate (the stream may be
    -- before, in or beyond it); or queued (not begun)
    state        TEXT NOT NULL,
    running      INTEGER, -- with --exact, 1: a kernel of this name was running
    graph        INTEGER, -- counts the process's graphs from 1
    branches     INTEGER NOT NULL, -- 1: nodes of its graph may run side by side
    communicator TEXT,
    comm_rank    INTEGER,
    ep_group     INTEGER, -- ranks.group_index of the same process
    op           TEXT,    -- dispatch, combine, all-reduce, broadcast, send, receive, ...
    -- A collective's in its communicator; a send's or receive's for its peer; the EP call; or the
    -- position that a wait is for.
    number       INTEGER,
    bytes        INTEGER,
    peer         INTEGER, -- the root or peer as a comm_rank, or the stream that a wait is for
    PRIMARY KEY (verdict, rank, id)
) WITHOUT ROWID;

CREATE VIEW collectives AS
SELECT verdict, rank, communicator, comm_rank, number, op, bytes, peer, state, stream, graph,
    time_ns, name, id
FROM launches WHERE kind = 'collective';

CREATE TABLE modules (
    verdict INTEGER NOT NULL,
    rank    INTEGER NOT NULL,
    id      INTEGER NOT NULL, -- in one order with launches.id
    time_ns INTEGER,
    action  TEXT NOT NULL,    -- load or unload
    name    TEXT,
    handle  INTEGER,
    PRIMARY KEY (verdict, rank, id)
) WITHOUT ROWID;

CREATE TABLE findings (
    id         INTEGER PRIMARY KEY,
    verdict    INTEGER NOT NULL REFERENCES verdicts,
    kind       TEXT NOT NULL,  -- such as handle-aliasing; see `eptrace explain`
    ranks      TEXT NOT NULL,
    call       INTEGER,        -- where it first shows
    confidence TEXT NOT NULL,  -- proven, likely or possible
    observed   INTEGER NOT NULL DEFAULT 1, -- 0: a hazard that did no visible harm
    caused_by  INTEGER REFERENCES findings, -- the finding that explains this one
    summary    TEXT,
    advice     TEXT,
    source     TEXT NOT NULL DEFAULT 'dump', -- or log
    events     TEXT NOT NULL DEFAULT '[]',   -- the ids of the events that it rests on
    form       TEXT,           -- which of its kind's sentences the summary is
    arguments  TEXT NOT NULL DEFAULT '{}'    -- what that sentence is filled from
);

CREATE INDEX findings_by_verdict ON findings (verdict);

CREATE VIEW citations AS
SELECT f.id AS finding, cited.value AS event FROM findings f, json_each(f.events) cited
WHERE cited.value IS NOT NULL;

-- What the user saw, which is never a cause: errors, timeouts, wrong output.
CREATE TABLE symptoms (
    verdict INTEGER NOT NULL,
    label   TEXT NOT NULL, -- such as 'error 719'
    summary TEXT NOT NULL
);

-- Advice on config and versions. It never changes a status.
CREATE TABLE advice (
    verdict INTEGER NOT NULL,
    name    TEXT NOT NULL,
    text    TEXT NOT NULL,
    source  TEXT NOT NULL,
    related INTEGER NOT NULL DEFAULT 1 -- 0: it has nothing to do with the root cause
);

-- Trouble with the evidence itself.
CREATE TABLE warnings (
    verdict INTEGER, -- NULL: it concerns all of them
    message TEXT NOT NULL
);
