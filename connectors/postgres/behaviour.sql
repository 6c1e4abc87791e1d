-- What could alter a write to the table whose OID is $1: nulls, if it was dropped and made again.
-- In tgtype, 1 is ROW, 2 BEFORE, 4 INSERT and 16 UPDATE.
-- Before version 15, the triggers that a partition inherits are marked internal. Only built-in functions have OIDs below 16384.
SELECT c.relkind = ANY ('{r,p}') AND NOT c.relhasrules AND NOT row_security_active(c.oid)
           AND (c.relkind = 'p' OR NOT c.relhassubclass) AS direct,
       coalesce(t.before_insert, false), coalesce(t.after_insert, false), coalesce(t.after_update, false),
       (SELECT string_agg(concat(atttypid, ' ', atttypmod, ' ', atthasdef, ','), '' ORDER BY attnum)
        FROM pg_attribute WHERE attrelid = c.oid AND attnum > '0' AND NOT attisdropped) AS signature,
       t.checks_inserts
FROM (SELECT bool_or(tgtype & '7' = '7') AS before_insert, bool_or(tgtype & '6' = '4' AND NOT checks) AS after_insert,
             bool_or(tgtype & '18' = '16' AND NOT checks AND NOT starts_with(tgname, 'navette_')) AS after_update,
             bool_or(tgtype & '6' = '4' AND checks) AS checks_inserts
      FROM pg_trigger, LATERAL (SELECT tgisinternal AND tgfoid < '16384') built_in (checks)
      WHERE tgrelid = ANY (array_append(ARRAY(SELECT relid::oid FROM pg_partition_tree($1::oid)), $1::oid))
        AND tgenabled <> 'D') t
LEFT JOIN pg_class c ON c.oid = $1::oid
