SELECT column_name, column_type, character_maximum_length, numeric_precision,
       COALESCE(numeric_scale, datetime_precision), is_nullable = 'YES',
       column_default IS NOT NULL AND column_default <> 'NULL', extra LIKE '%auto_increment%',
       extra LIKE '%VIRTUAL GENERATED%' OR extra LIKE '%STORED GENERATED%', privileges, column_comment,
       character_set_name
FROM information_schema.columns
WHERE table_schema = $1 AND table_name = $2
ORDER BY ordinal_position
