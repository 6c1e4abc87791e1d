-- The constraints of a table that a query can answer for, in the order in which the server tries them; none if a
-- trigger comes first. $3 is INSERT or UPDATE. Each gives its kind, the names that it reads, a condition on the row
-- navette_new, and an expression for the server's message.
-- The catalog shows a ? for a character that it cannot hold, and the driver would take one for a parameter.
SELECT kind, names, test, message FROM (
    SELECT 1 AS kind, ordinal_position AS place, CONCAT('`', REPLACE(column_name, '`', '``'), '`') AS names, 'TRUE' AS test,
           QUOTE(CONCAT('Field ''', column_name, ''' doesn''t have a default value')) AS message
    FROM information_schema.columns
    WHERE table_schema = $1 AND table_name = $2 AND $3 = 'INSERT' AND is_nullable = 'NO' AND column_default IS NULL
      AND extra = '' AND data_type NOT IN ('enum', 'timestamp')
  UNION ALL
    SELECT 2, 0, check_clause, CONCAT('NOT (', check_clause, ')'),
           QUOTE(CONCAT('CONSTRAINT `', IF(level = 'Column', CONCAT(table_name, '.'), ''), constraint_name,
                        '` failed for `', constraint_schema, '`.`', table_name, '`'))
    FROM information_schema.check_constraints
    WHERE constraint_schema = $1 AND table_name = $2 AND @@check_constraint_checks
  UNION ALL
    SELECT 3, 0, GROUP_CONCAT(name),
           CONCAT('EXISTS (SELECT 1 FROM ', own, ' h WHERE ',
                  GROUP_CONCAT('h.', name, ' = navette_new.', name SEPARATOR ' AND '), ')'),
           CONCAT('CONCAT(''Duplicate entry '''''', CONCAT_WS(''-'', ', GROUP_CONCAT(name ORDER BY seq_in_index), '), ',
                  QUOTE(CONCAT(''' for key ''', index_name, '''')), ')')
    FROM (SELECT index_name, seq_in_index, CONCAT('`', REPLACE(column_name, '`', '``'), '`') AS name,
                 CONCAT('`', REPLACE(table_schema, '`', '``'), '`.`', REPLACE(table_name, '`', '``'), '`') AS own
          FROM information_schema.statistics
          WHERE table_schema = $1 AND table_name = $2 AND $3 = 'INSERT' AND non_unique = 0) parts
    GROUP BY index_name, own
  UNION ALL
    SELECT 4, 0, GROUP_CONCAT(name),
           CONCAT(GROUP_CONCAT(name, ' IS NOT NULL AND ' SEPARATOR ''), 'NOT EXISTS (SELECT 1 FROM ', parent, ' p WHERE ',
                  GROUP_CONCAT('p.', referenced, ' = navette_new.', name SEPARATOR ' AND '), ')'),
           QUOTE(CONCAT('Cannot add or update a child row: a foreign key constraint fails (`', $1, '`.`', $2,
                        '`, CONSTRAINT `', constraint_name, '` FOREIGN KEY (',
                        GROUP_CONCAT(name ORDER BY ordinal_position SEPARATOR ', '), ') REFERENCES `',
                        referenced_table_name, '` (', GROUP_CONCAT(referenced ORDER BY ordinal_position SEPARATOR ', '),
                        '))'))
    FROM (SELECT constraint_name, ordinal_position, referenced_table_name,
                 CONCAT('`', REPLACE(column_name, '`', '``'), '`') AS name,
                 CONCAT('`', REPLACE(referenced_column_name, '`', '``'), '`') AS referenced,
                 CONCAT('`', REPLACE(referenced_table_schema, '`', '``'), '`.`',
                        REPLACE(referenced_table_name, '`', '``'), '`') AS parent
          FROM information_schema.key_column_usage
          WHERE table_schema = $1 AND table_name = $2 AND $3 = 'INSERT' AND referenced_table_name <> table_name) parts
    GROUP BY constraint_name, referenced_table_name, parent) tests
WHERE INSTR(CONCAT(test, message), CHAR(63)) = 0
  AND NOT EXISTS (SELECT 1 FROM information_schema.triggers
                  WHERE event_object_schema = $1 AND event_object_table = $2 AND event_manipulation = $3
                    AND (action_timing = 'BEFORE' OR kind = 4))
ORDER BY kind, place
