-- For sql_fill_indexes(), of the table whose OID is $1.
SELECT (SELECT relname FROM pg_class WHERE oid = i.indexrelid), i.indisunique, i.indpred IS NOT NULL, a.attname
FROM pg_index i
CROSS JOIN generate_series(0, i.indnkeyatts - 1) AS part
LEFT JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = i.indkey[part]
WHERE i.indrelid = $1::oid AND i.indisvalid
ORDER BY i.indexrelid, part
