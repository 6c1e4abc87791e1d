-- For sql_fill_loose_indexes(), of the table whose OID is $1. A generated column stands for its expression.
SELECT name, condition, concat('(', given, ')', collating), concat('(', stored, ')', collating),
       CASE WHEN caseless THEN concat('lower((', given, ')::text)') ELSE concat('(', given, ')::text') END
FROM (SELECT *, bool_or(loose OR caseless) OVER (PARTITION BY name) AS wanted
      FROM (SELECT (SELECT relname FROM pg_class WHERE oid = i.indexrelid) AS name, part,
                   pg_get_expr(i.indpred, i.indrelid) AS condition,
                   pg_get_indexdef(i.indexrelid, part + 1, false) AS stored,
                   coalesce(pg_get_expr(d.adbin, d.adrelid), pg_get_indexdef(i.indexrelid, part + 1, false)) AS given,
                   ' COLLATE ' || c.collnamespace::regnamespace::text || '.' || quote_ident(c.collname) AS collating,
                   o.opcintype::regtype::text LIKE '%citext' AS caseless,
                   i.indpred IS NOT NULL OR i.indkey[part] = 0 OR d.adbin IS NOT NULL OR NOT c.collisdeterministic AS loose
            FROM pg_index i
            CROSS JOIN generate_series(0, i.indnkeyatts - 1) AS part
            JOIN pg_opclass o ON o.oid = i.indclass[part]
            LEFT JOIN pg_collation c ON c.oid = i.indcollation[part]
            LEFT JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = i.indkey[part] AND a.attgenerated <> ''
            LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
            WHERE i.indrelid = $1::oid AND i.indisunique AND i.indisvalid) parts) indexes
WHERE wanted
ORDER BY name, part
