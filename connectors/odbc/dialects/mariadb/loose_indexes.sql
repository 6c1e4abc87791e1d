-- For sql_fill_loose_indexes(): the unique indexes that have text, a generated column or an expression. Of a prefix,
-- the whole column is taken, which misses some duplicates but can use the index.
SELECT index_name, NULL, given, `stored`,
       CASE WHEN collation_name IS NULL THEN CONCAT('CONCAT(', given, ')')
            WHEN collation_name REGEXP 'nopad|0900' THEN CONCAT('HEX(WEIGHT_STRING(', given, '))')
            ELSE CONCAT('HEX(WEIGHT_STRING(RTRIM(', given, ')))') END
FROM (SELECT *, MAX(loose) OVER (PARTITION BY index_name) AS wanted,
             IF(collation_name IS NULL, CONCAT('(', expression, ')'),
                CONCAT('CONVERT(', expression, ' USING ', character_set_name, ') COLLATE ', collation_name)) AS given
      FROM (SELECT s.index_name, s.seq_in_index, c.character_set_name, c.collation_name,
                   CONCAT('`', REPLACE(s.column_name, '`', '``'), '`') AS `stored`,
                   COALESCE(NULLIF(c.generation_expression, ''), CONCAT('`', REPLACE(s.column_name, '`', '``'), '`')) AS expression,
                   s.column_name IS NULL OR c.collation_name IS NOT NULL OR COALESCE(c.generation_expression, '') <> '' AS loose
            FROM information_schema.statistics s
            LEFT JOIN information_schema.columns c
                   ON c.table_schema = $1 AND c.table_name = $2 AND c.column_name = s.column_name
            WHERE s.table_schema = $1 AND s.table_name = $2 AND s.non_unique = 0) parts) indexes
WHERE wanted
ORDER BY index_name, seq_in_index
