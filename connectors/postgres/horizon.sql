-- The clocks, beside each open transaction that could write to this database.
--
-- Only pg_locks shows other roles' transactions, and prepared ones. Sessions are looked at first, so a start that we
-- are told is never later than that of the transaction that we then list.
-- A session's transaction holds a lock on its own id; a prepared one comes once for each of its locks.
-- Times are microseconds since 1970, as psqlODBC would drop a timestamp's offset.
WITH sessions AS MATERIALIZED (SELECT pid, datid, usesysid, application_name, xact_start FROM pg_stat_get_activity(NULL))
SELECT (date_part('epoch', now()) * '1e6')::bigint, (date_part('epoch', clock_timestamp()) * '1e6')::bigint,
       (date_part('epoch', pg_postmaster_start_time()) * '1e6')::bigint, pg_is_in_recovery(),
       (date_part('epoch', pg_last_xact_replay_timestamp()) * '1e6')::bigint,
       open.id, open.prepared, (date_part('epoch', open.start) * '1e6')::bigint
FROM (SELECT datid FROM pg_stat_get_activity(pg_backend_pid())) here
LEFT JOIN LATERAL
          (SELECT l.virtualtransaction AS id, l.pid IS NULL AS prepared, s.xact_start AS start
           FROM pg_lock_status() l LEFT JOIN sessions s ON s.pid = l.pid
           WHERE EXISTS (SELECT FROM sessions)
             AND (l.virtualxid IS NOT NULL OR l.pid IS NULL) AND l.mode <> 'SIReadLock'
             AND CASE WHEN l.pid IS NULL THEN l.database = here.datid
                      WHEN s.pid IS NULL THEN true
                      ELSE s.datid = here.datid AND s.usesysid IS NOT NULL AND s.pid <> pg_backend_pid()
                           AND s.application_name <> 'navette hub'
                 END) open ON true
