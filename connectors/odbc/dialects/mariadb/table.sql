-- A table's schema and name, whether it is a view, its storage engine if that has no transactions, its identity, and
-- when it was last altered.
-- UUID_SHORT() starts with the second at which the server started, and UUID() ends with its machine's number.
SELECT t.table_schema, t.table_name, t.table_type LIKE '%VIEW', IF(e.transactions = 'YES', NULL, t.engine),
       CONCAT_WS(' ', HEX(@@hostname), @@port, HEX(@@datadir), UUID_SHORT() >> 24, HEX(RIGHT(CONCAT(UUID()), 12)),
                 HEX(t.table_schema), HEX(t.table_name), IF(t.table_type LIKE '%VIEW', HEX(USER()), NULL)),
       TIMESTAMPDIFF(SECOND, '1970-01-01', t.create_time)
FROM information_schema.tables t
LEFT JOIN information_schema.engines e ON e.engine = t.engine
WHERE t.table_schema = $1 AND t.table_name = $2
