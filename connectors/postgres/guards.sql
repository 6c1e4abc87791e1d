-- For sql_fill_guards(), of the table whose OID is $1. In tgtype, 1 is ROW, 4 INSERT and 16 UPDATE.
SELECT concat('trigger "', t.tgname, '"'), t.tgtype & 5 = 5,
       substring(pg_get_triggerdef(t.oid) FROM ' WHEN [(](.*)[)] EXECUTE '),
       CASE WHEN l.lanname = 'plpgsql' THEN p.prosrc END
FROM pg_trigger t
JOIN pg_proc p ON p.oid = t.tgfoid
JOIN pg_language l ON l.oid = p.prolang
WHERE t.tgrelid = $1::oid AND t.tgenabled IN ('O', 'A') AND t.tgtype & 20 <> 0
  AND l.lanname <> 'internal'
UNION ALL
SELECT concat('rule "', rulename, '"'), false, NULL, NULL
FROM pg_rewrite
WHERE ev_class = $1::oid AND ev_type IN ('2', '3')
UNION ALL
SELECT concat('row policy "', polname, '"'), false, NULL, NULL
FROM pg_policy
WHERE polrelid = $1::oid AND polcmd IN ('a', 'w', '*') AND row_security_active(polrelid)
ORDER BY 2 DESC, 1
