-- What other recorders add to the database: PyTorch's Flight Recorder, NCCL's RAS and CUDA's core
-- dumps.

-- A file, or one of the reports in it.
CREATE TABLE recorder_files (
    id      INTEGER PRIMARY KEY,
    name    TEXT NOT NULL,
    source  TEXT NOT NULL, -- flight-recorder, ras or core-dump
    rank    INTEGER, -- in the job, from the name of a Flight Recorder dump
    ranks   INTEGER, -- of the job, as RAS counts them
    host    TEXT,    -- these two from the name of a core dump
    pid     INTEGER,
    time_ns INTEGER, -- when it was written. RAS gives local time, and none in its text
    active  INTEGER, -- 1: it had seen a collective or a communicator, even if it lists none
    verdict INTEGER REFERENCES verdicts -- that it went into, if any
);

-- The process groups of which a Flight Recorder dump lists the ranks.
CREATE TABLE flight_groups (
    file  INTEGER NOT NULL REFERENCES recorder_files,
    name  TEXT NOT NULL,
    ranks TEXT NOT NULL, -- in the job, in the group's order
    PRIMARY KEY (file, name)
) WITHOUT ROWID;

CREATE TABLE flight_stacks (
    id     INTEGER PRIMARY KEY,
    frames TEXT NOT NULL UNIQUE, -- a JSON array, innermost first
    line   TEXT  -- the innermost Python frame outside PyTorch
);

CREATE TABLE flight_entries (
    file       INTEGER NOT NULL REFERENCES recorder_files,
    record     INTEGER NOT NULL, -- counts the rank's entries from 0
    backend    TEXT NOT NULL,    -- nccl, gloo, ...
    group_name TEXT NOT NULL,    -- the same on all its ranks
    group_id   INTEGER,          -- counts the groups of this rank
    is_default INTEGER NOT NULL, -- 1: the group of all ranks
    op         TEXT NOT NULL,    -- all-reduce, barrier, send, ...; batch closes those before it
    number     INTEGER NOT NULL, -- of the group's last collective, which a send or receive is not
    p2p_number INTEGER,
    peer       INTEGER,          -- of a send or receive, within the group
    sizes      TEXT,             -- of its inputs, as JSON
    dtype      TEXT,
    -- enqueued, started, ended, failed, or retired: gloo does not say whether it ended or failed
    state      TEXT NOT NULL,
    retired    INTEGER NOT NULL, -- 1: the watchdog, which looks ten times a second, is done with it
    created_ns INTEGER NOT NULL,
    seen_ns    INTEGER,          -- when it was found to be in that state
    timeout_ns INTEGER,
    stack      INTEGER REFERENCES flight_stacks,
    PRIMARY KEY (file, record)
) WITHOUT ROWID;

-- The collective, send or receive that a process stood in, by its Flight Recorder.
CREATE TABLE flight_waits (
    process INTEGER PRIMARY KEY REFERENCES processes,
    what    TEXT NOT NULL, -- in words
    stack   INTEGER REFERENCES flight_stacks
);

-- What a report of RAS says of the ranks of a communicator. The text has only what is amiss.
CREATE TABLE ras_ranks (
    file         INTEGER NOT NULL REFERENCES recorder_files,
    place        INTEGER NOT NULL, -- tells the report's communicators apart
    communicator TEXT NOT NULL,    -- 16 hex digits
    size         INTEGER NOT NULL,
    comm_rank    INTEGER,          -- NULL: the row stands for `ranks` that the text does not name
    ranks        INTEGER NOT NULL,
    host         TEXT,             -- an IP address
    pid          INTEGER,
    device       INTEGER,
    -- A collective, with how many it has launched; missing, with dead or silent; error, with
    -- NCCL's words for it; or status, with INIT, FINALIZE, ABORT or NOCOMM.
    fact         TEXT NOT NULL,
    value
);

-- The kernels in a core dump. No register, argument or memory is kept.
CREATE TABLE core_kernels (
    file       INTEGER NOT NULL REFERENCES recorder_files,
    gpu_bus    INTEGER, -- the bus of the GPU's PCI address
    exception  INTEGER, -- CUDA's number for it; -1: a trap; NULL: the kernel was only running
    exact      INTEGER NOT NULL, -- 1: the dump names the instruction
    name       TEXT,    -- demangled, without parameters; NULL: not known
    line       TEXT,    -- FILE:LINE of that instruction, if the code was built with -lineinfo
    library    TEXT,    -- from here on: by the kernel's adapter
    op         TEXT,
    rank       INTEGER,
    ranks      INTEGER,
    generation INTEGER,
    is_counter INTEGER  -- 1: the generation counts the calls
);
