-- The parts of the unique indexes of table ?1 that have a condition, an expression or a collation.
SELECT l.name, s.sql, x.seqno, x.name, upper(x.coll)
FROM pragma_index_list(?1) l, pragma_index_xinfo(l.name) x
LEFT JOIN sqlite_schema s ON s.type = 'index' AND s.name = l.name
WHERE l."unique" AND x.key
  AND (l.partial OR EXISTS (SELECT 1 FROM pragma_index_xinfo(l.name) p
                            WHERE p.key AND (p.name IS NULL OR upper(p.coll) <> 'BINARY'
                                             OR p.name IN (SELECT name FROM pragma_table_xinfo(?1) WHERE hidden > 1))))
ORDER BY l.name, x.seqno
