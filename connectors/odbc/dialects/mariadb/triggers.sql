-- The triggers that `prepare` put on a table. MariaDB shows their names, but not their text, without the TRIGGER right.
-- The last column tells whether their log is there.
SELECT trigger_name, event_manipulation = 'DELETE',
       EXISTS (SELECT 1 FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = 'navette_deleted')
FROM information_schema.triggers
WHERE event_object_schema = $1 AND event_object_table = $2
  AND trigger_name REGEXP '^navette_.*_(deleted|moved)_[0-9a-f]{8}$'
