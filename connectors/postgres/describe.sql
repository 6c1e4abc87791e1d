-- One row per column of each table. The three parameters each spell every name, and the first that is found counts.
-- Every cycle asks, so it stays lean: a new session reads all operators of one name to match operands of unlike types.
SELECT t.place, t.oid, t.relkind, t.name, t.quoted, t.plain, t.records_deletes, t.updatable, t.relrowsecurity, pg_is_in_recovery(),
       t.identity,
       a.attname, a.atttypid, a.atttypmod, format_type(a.atttypid, a.atttypmod), a.attnotnull, a.atthasdef,
       a.attidentity <> '', a.attgenerated <> '',
       CASE WHEN a.atthasdef THEN
                (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = t.oid AND adnum = a.attnum)
            WHEN a.attidentity = '' THEN NULL
            WHEN has_sequence_privilege(pg_get_serial_sequence(t.quoted, a.attname), 'USAGE, UPDATE') THEN
                format('nextval(%L)', pg_get_serial_sequence(t.quoted, a.attname))
       END,
       has_column_privilege(t.oid, a.attnum, 'INSERT'), array_position(t.key, a.attnum), a.attnum = ANY (t.indexed),
       a.attnum
FROM (SELECT asked.place, c.oid, c.relkind, c.relrowsecurity,
             CASE WHEN pg_table_is_visible(c.oid) THEN c.relname::text ELSE concat(n.nspname, '.', c.relname) END AS name,
             format('%I.%I', n.nspname, c.relname) AS quoted,
             -- A clone has the same OIDs, on a server that started at another microsecond.
             concat_ws(' ', encode(timestamptz_send(pg_postmaster_start_time()), 'hex'), current_database(), c.oid,
                       CASE WHEN c.relrowsecurity OR c.relkind = 'v' THEN current_user END) AS identity,
             c.relkind = 'r' AND NOT c.relhassubclass AND NOT c.relispartition AS plain,
             (SELECT count(*) >= '3' FROM pg_trigger
              WHERE tgrelid = c.oid AND starts_with(tgname, 'navette_') AND tgenabled = 'A')
                 AND has_table_privilege(to_regclass('navette_deleted'), 'SELECT') AS records_deletes,
             c.relkind = ANY ('{r,p}') OR pg_relation_is_updatable(c.oid, true) <> 0 AS updatable,
             (SELECT indkey[0:indnkeyatts - '1'] FROM pg_index WHERE indrelid = c.oid AND indisprimary) AS key,
             ARRAY(SELECT indkey[0] FROM pg_index WHERE indrelid = c.oid AND indisvalid AND indpred IS NULL) AS indexed
      FROM (SELECT place - '1', coalesce(to_regclass(exact), to_regclass(split), to_regclass(folded))::oid
            FROM unnest($1::text[], $2::text[], $3::text[]) WITH ORDINALITY AS spelled (exact, split, folded, place)
            OFFSET 0) asked (place, oid),
           LATERAL (SELECT * FROM pg_class WHERE oid = asked.oid AND relkind = ANY ('{r,p,v,m,f}') OFFSET 0) c,
           LATERAL (SELECT nspname FROM pg_namespace WHERE oid = c.relnamespace OFFSET 0) n
      OFFSET 0) t,
     LATERAL (SELECT * FROM pg_attribute WHERE attrelid = t.oid AND attnum > '0' AND NOT attisdropped OFFSET 0) a
ORDER BY t.place, a.attnum
