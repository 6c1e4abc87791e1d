-- The constraints of the table whose OID is $1 that a query can answer for, in the order in which the server tries them.
-- $2 tells an update from an insert, $3 lists the columns written, and $4 says that no other row is being updated.
--
-- Each gives a CASE branch on the row navette_new: its SQLSTATE, then the server's message. After them come the columns
-- that they read: the name, what to put after a value, and the value if none is written.
WITH target AS (
    SELECT oid, relname, relkind FROM pg_class
    WHERE oid = $1::oid AND (relkind = 'p' OR relkind = 'r' AND NOT relhassubclass) AND NOT relhasrules
      AND NOT row_security_active(oid)
      AND NOT EXISTS (SELECT FROM pg_partition_tree($1::oid) JOIN pg_foreign_table ON ftrelid = relid)),
-- A trigger may do anything, unless all that it does is to stamp one column. In tgtype, 2 is BEFORE, 4 INSERT and 16
-- UPDATE. A row that moves to another partition is inserted there.
triggers AS (
    SELECT tgtype & 2 = 2 AS is_before,
           (regexp_match(prosrc, '^\s*BEGIN\s+(?:IF\s[^;(]*\sTHEN\s+)?NEW\."?(\w+)"?\s*:?=\s*'
                                 '(?:now|(?:clock_|statement_|transaction_|current_|local)timestamp)(?:\(\))?\s*;\s*'
                                 '(?:END\s+IF\s*;\s*)?RETURN\s+NEW\s*;\s*END\s*;?\s*$', 'i'))[1] AS stamp
    FROM target, pg_trigger JOIN pg_proc p ON p.oid = tgfoid
    WHERE tgrelid = ANY (array_append(ARRAY(SELECT relid::oid FROM pg_partition_tree($1::oid)), $1::oid))
      AND tgtype & CASE WHEN NOT $2 THEN 4 WHEN relkind = 'p' THEN 20 ELSE 16 END <> 0
      AND NOT (tgisinternal AND tgfoid < 16384) AND tgenabled <> 'D'),
known AS (
    SELECT attnum, attname, attnotnull, attname = ANY ($3) AS is_written, pg_get_expr(adbin, adrelid) AS preset,
           concat('::', format_type(atttypid, atttypmod),
                  (SELECT format(' COLLATE %s.%I', collnamespace::regnamespace, collname)
                   FROM pg_collation WHERE oid = attcollation)) AS typing
    FROM pg_attribute JOIN pg_type y ON y.oid = atttypid LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
    WHERE attrelid = $1::oid AND attnum > 0 AND attgenerated = ''
      AND NOT EXISTS (SELECT FROM triggers WHERE lower(stamp) = lower(attname))
      AND ($2 OR attname = ANY ($3) OR attidentity = '' AND typtype <> 'd'
           AND coalesce(pg_get_expr(adbin, adrelid) ~ '^(''[^'']*''::[\w ]+|[\d.]+|true|false)$', true))),
tests (kind, place, reads, condition, message) AS (
    SELECT 1, lpad(attnum::text, 5), ARRAY[attnum], 'true',
           quote_literal(format('23502null value in column "%s" of relation "%s" violates not-null constraint',
                                attname, relname))
    FROM target, known WHERE attnotnull AND NOT $2 AND NOT is_written AND preset IS NULL
  UNION ALL
    -- A function that is not immutable may look at other rows.
    SELECT 2, conname::text, coalesce(conkey, '{}'), format('NOT (%s)', pg_get_expr(conbin, conrelid)),
           quote_literal(format('23514new row for relation "%s" violates check constraint "%s"', relname, conname))
    FROM target JOIN pg_constraint c ON conrelid = target.oid AND contype = 'c'
    WHERE pg_get_constraintdef(c.oid) NOT LIKE '%NOT ENFORCED%'
      AND NOT EXISTS (SELECT FROM pg_depend JOIN pg_proc p ON refclassid = 'pg_proc'::regclass AND p.oid = refobjid
                      WHERE classid = 'pg_constraint'::regclass AND objid = c.oid AND provolatile <> 'i')
  UNION ALL
    -- A row that is being updated too may give its value up. OFFSET keeps the planner from hashing the whole table.
    SELECT 3, lpad(indexrelid::text, 10), reads,
           format('%1$s AND EXISTS (SELECT FROM (SELECT ctid AS navette_holder, %2$s FROM %3$s WHERE %1$s) navette_held '
                  'WHERE %4$s AND navette_holder NOT IN (SELECT navette_at FROM navette_new WHERE navette_at IS NOT NULL) '
                  'OFFSET 0)', coalesce(pg_get_expr(indpred, indrelid), 'true'), held, indrelid::regclass, equal),
           format('concat(%L, concat_ws('', '', %s), '') already exists.'')',
                  format('23505duplicate key value violates unique constraint "%s": Key (%s)=(',
                         (SELECT relname FROM pg_class WHERE oid = indexrelid), terms), terms)
    FROM target JOIN pg_index ON indrelid = target.oid AND indisunique AND indisvalid AND indimmediate AND NOT indisexclusion,
         LATERAL (SELECT string_agg(term, ', ' ORDER BY n) AS terms,
                         string_agg(format('%s AS navette_%s', term, n), ', ') AS held,
                         string_agg(format('navette_%s = (%s)%s', n, term, collating), ' AND ') AS equal,
                         bool_and(opcdefault) AS is_plain,
                         array_remove(array_agg(indkey[n]), 0::smallint)
                             || ARRAY(SELECT refobjsubid::smallint FROM pg_depend
                                      WHERE classid = 'pg_class'::regclass AND objid = indexrelid AND refobjsubid > 0) AS reads
                  FROM generate_series(0, indnkeyatts - 1) n
                  JOIN pg_opclass o ON o.oid = indclass[n]
                  CROSS JOIN pg_get_indexdef(indexrelid, n + 1, true) term
                  LEFT JOIN LATERAL (SELECT format(' COLLATE %s.%I', collnamespace::regnamespace, collname)
                                     FROM pg_collation WHERE oid = indcollation[n]) c (collating) ON true) parts
    WHERE is_plain AND (NOT $2 OR $4) AND reads && ARRAY(SELECT attnum FROM known WHERE is_written)
  UNION ALL
    -- The parent is sought as the server seeks it, and like the server we pass a reference that stays as it was.
    SELECT 4, lpad(c.oid::text, 10), conkey,
           format('num_nulls(%s) = 0 AND NOT EXISTS (SELECT FROM %s navette_parent WHERE %s OFFSET 0) '
                  'AND (navette_at IS NULL OR NOT EXISTS (SELECT FROM %s navette_old WHERE ctid = navette_at AND %s))',
                  terms, confrelid::regclass, equal, conrelid::regclass, kept),
           format('concat(%L, concat_ws('', '', %s), %L)',
                  format('23503insert or update on table "%s" violates foreign key constraint "%s": Key (%s)=(',
                         relname, conname, names),
                  terms, format(') is not present in table "%s".', (SELECT relname FROM pg_class WHERE oid = confrelid)))
    FROM target JOIN pg_constraint c ON conrelid = target.oid AND contype = 'f' AND conparentid = 0,
         LATERAL (SELECT string_agg(a.attname, ', ' ORDER BY n) AS names,
                         string_agg(quote_ident(a.attname), ', ' ORDER BY n) AS terms,
                         string_agg(format('navette_parent.%I::%s OPERATOR(%s.=) navette_new.%I::%s', p.attname,
                                           format_type(oprleft, -1), oprnamespace::regnamespace, a.attname,
                                           format_type(oprright, -1)), ' AND ') AS equal,
                         string_agg(format('navette_old.%I = navette_new.%1$I', a.attname), ' AND ') AS kept,
                         bool_and(oprname = '=' AND a.attcollation = p.attcollation) AS is_plain
                  FROM generate_subscripts(conkey, 1) n
                  JOIN pg_attribute a ON a.attrelid = conrelid AND a.attnum = conkey[n]
                  JOIN pg_attribute p ON p.attrelid = confrelid AND p.attnum = confkey[n]
                  JOIN pg_operator o ON o.oid = conpfeqop[n]) parts
    WHERE is_plain AND coalesce(pg_partition_root(confrelid), confrelid) <> coalesce(pg_partition_root(conrelid), conrelid)
      AND has_table_privilege(confrelid, 'SELECT') AND NOT row_security_active(confrelid)
      AND (SELECT bool_and(tgenabled = 'O') FROM pg_trigger WHERE tgconstraint = c.oid)
      AND current_setting('session_replication_role') <> 'replica' AND NOT EXISTS (SELECT FROM triggers WHERE stamp IS NULL)
      -- A default's function may insert the parent.
      AND NOT EXISTS (SELECT FROM pg_attrdef d JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = d.oid
                      JOIN pg_proc p ON refclassid = 'pg_proc'::regclass AND p.oid = refobjid
                      WHERE adrelid = conrelid AND provolatile = 'v')),
asked AS (
    SELECT * FROM tests
    WHERE reads <@ ARRAY(SELECT attnum FROM known) AND NOT EXISTS (SELECT FROM triggers WHERE is_before AND stamp IS NULL))
SELECT string_agg(format('WHEN %s THEN %s', condition, message), ' ' ORDER BY kind, place COLLATE "C"), NULL, NULL, NULL
FROM asked
UNION ALL
SELECT NULL, attname, typing, CASE WHEN $2 THEN 't.' || quote_ident(attname) ELSE coalesce(preset, 'NULL') END
FROM known WHERE attnum IN (SELECT unnest(reads) FROM asked)
ORDER BY 1
