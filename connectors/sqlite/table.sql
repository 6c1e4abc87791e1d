-- The table or view called ?1, and what its definition says.
SELECT s.name, l.type, l.wr, l.strict, s.sql,
       EXISTS (SELECT 1 FROM sqlite_schema t WHERE t.type = 'trigger' AND t.tbl_name = s.name COLLATE NOCASE),
       EXISTS (SELECT 1 FROM sqlite_schema t
               WHERE t.type = 'trigger' AND t.tbl_name = s.name COLLATE NOCASE AND t.name GLOB 'navette_*_deletes_*')
           AND EXISTS (SELECT 1 FROM sqlite_schema WHERE name = 'navette_deleted'),
       -- A primary key that has no index of its own is the rowid.
       NOT EXISTS (SELECT 1 FROM pragma_index_list(s.name) WHERE origin = 'pk'),
       -- Each CREATE adds one to both terms.
       (SELECT schema_version FROM pragma_schema_version) - (SELECT count(sql) FROM sqlite_schema)
FROM sqlite_schema s, pragma_table_list(s.name) l
WHERE s.type IN ('table', 'view') AND s.name = ?1 COLLATE NOCASE AND l.schema = 'main'
