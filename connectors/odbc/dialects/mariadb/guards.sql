-- For sql_fill_guards(). Without the TRIGGER right, MariaDB shows no body, and MySQL no trigger.
SELECT CONCAT('trigger "', trigger_name, '"'), event_manipulation = 'INSERT', NULL, NULLIF(action_statement, '')
FROM information_schema.triggers
WHERE event_object_schema = $1 AND event_object_table = $2 AND event_manipulation <> 'DELETE'
  AND trigger_name NOT LIKE 'navette%'
ORDER BY event_manipulation, action_timing DESC, action_order
