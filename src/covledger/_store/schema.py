"""The host's tables. Append migrations; never edit one that a release has applied."""

from .._plugins.declarations import Migration

COMMON = (
    Migration(
        "projects",
        """
        CREATE TABLE projects (
            id VARCHAR NOT NULL,        -- the start of the SHA-256 of repo_key
            repo_key VARCHAR NOT NULL,  -- the main checkout's path, which linked worktrees share
            created_at TIMESTAMPTZ NOT NULL
        )
        """,
    ),
)

# No table has an index: rows are appended in id order by a single writer, and an index would double the file.
PROJECT = (
    Migration(
        "snapshots",
        """
        CREATE TABLE blobs (
            id BIGINT NOT NULL,
            digest BLOB NOT NULL USING COMPRESSION uncompressed,  -- of data; equal blobs are stored once
            data BLOB NOT NULL USING COMPRESSION uncompressed     -- one zstd frame
        );
        CREATE TABLE file_versions (  -- a path, its text, and which of its parts were covered
            id BIGINT NOT NULL,
            digest BLOB NOT NULL USING COMPRESSION uncompressed,  -- of all that, but not of the hit counts
            path VARCHAR NOT NULL,
            source_id VARCHAR,        -- git blob id of the measured text; NULL if the report was stale
            shape BIGINT NOT NULL,    -- blob: where the lines, branches, functions and regions are
            total_lines BIGINT NOT NULL, covered_lines BIGINT NOT NULL,
            total_branches BIGINT, covered_branches BIGINT,  -- NULL: the report does not measure that kind
            total_functions BIGINT, covered_functions BIGINT,
            total_regions BIGINT, covered_regions BIGINT
        );
        CREATE TABLE snapshots (
            number BIGINT NOT NULL,  -- the order of storing
            id VARCHAR NOT NULL,
            created_at TIMESTAMPTZ NOT NULL,
            checkout_path VARCHAR NOT NULL,
            branch VARCHAR,
            commit_sha VARCHAR,      -- NULL: no commit yet, or no git
            dirty BOOLEAN NOT NULL,  -- a measured file or a test differed from the commit
            format VARCHAR NOT NULL,
            freshness VARCHAR NOT NULL,  -- the weakest of its files'
            file_count BIGINT NOT NULL,
            unmatched_files BIGINT NOT NULL,
            test_count BIGINT NOT NULL,
            warnings VARCHAR[] NOT NULL,
            suite VARCHAR NOT NULL,
            scope VARCHAR NOT NULL,      -- complete or subset
            base_ref VARCHAR,
            retention VARCHAR NOT NULL,  -- default or incremental_base
            execution_identity VARCHAR,
            execution_label VARCHAR,
            reports VARCHAR[] NOT NULL,
            run_id VARCHAR,              -- NULL: imported
            run_status VARCHAR,          -- passed or failed
            carried_tests BIGINT,        -- tests that did not run, whose coverage is an earlier run's
            total_lines BIGINT NOT NULL, covered_lines BIGINT NOT NULL,
            total_branches BIGINT, covered_branches BIGINT,
            total_functions BIGINT, covered_functions BIGINT,
            total_regions BIGINT, covered_regions BIGINT,
            tests BIGINT                 -- blob: every test's name, also of those that covered nothing
        );
        CREATE TABLE snapshot_files (
            snapshot BIGINT NOT NULL,  -- snapshots.number
            version BIGINT NOT NULL,   -- file_versions.id
            hits BIGINT NOT NULL,      -- blob: the counts, in the shape's order
            tests BIGINT,              -- blob: what each named test ran
            freshness VARCHAR NOT NULL
        );
        CREATE TABLE snapshot_edits (  -- code that differed from the snapshot's commit
            snapshot BIGINT NOT NULL,
            path VARCHAR NOT NULL,
            source_id VARCHAR,         -- NULL: deleted
            text BIGINT                -- blob
        )
        """,
    ),
    Migration(
        "packs",
        """
        CREATE TABLE packs (  -- blobs that only compacted snapshots use, ordered by kind and path
            id BIGINT NOT NULL,
            generation BIGINT NOT NULL,  -- snapshots.number // 32
            mean_size BIGINT NOT NULL,   -- of its blobs' contents
            data BLOB NOT NULL USING COMPRESSION uncompressed  -- one zstd frame: a MessagePack array of the contents
        );
        CREATE TABLE packed_blobs (
            id BIGINT NOT NULL,  -- what it was in blobs
            pack BIGINT NOT NULL,
            position BIGINT NOT NULL,
            digest BLOB          -- of shapes only
        );
        CREATE TABLE compacted_snapshots (snapshot BIGINT NOT NULL);
        CREATE TABLE discarded (bytes BIGINT NOT NULL)  -- what each step deleted, since the file was last rewritten
        """,
    ),
)
