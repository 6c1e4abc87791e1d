-- For sql_fill_constants(). MySQL does not quote a constant, and marks an expression.
SELECT column_name,
       IF(VERSION() LIKE '%MariaDB%' OR extra LIKE '%DEFAULT_GENERATED%', column_default, QUOTE(column_default))
FROM information_schema.columns
WHERE table_schema = $1 AND table_name = $2 AND column_default IS NOT NULL
