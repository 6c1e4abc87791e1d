-- The body of a DO statement that writes the rows of the cursor navette_input one by one, and opens navette_output
-- on each row's fate and key.
--
-- Rows are tried in a subtransaction until one fails. Those before it are then written again outside it, so that
-- however many fail, just one subtransaction is kept: past 64, every other session's snapshots get slower.
#variable_conflict use_variable
DECLARE
    source refcursor := 'navette_input';
    sink refcursor := 'navette_output';
    total integer := {count};
    states text[] := array_fill(NULL::text, ARRAY[total]);
    messages text[] := states;
    details text[] := states;
    keys text[] := states;
    u record;
    key text;
    detail text;
    stack text;
    done integer := 0;
    good integer;
BEGIN
    WHILE done < total LOOP
        good := done;
        BEGIN
            WHILE good < total LOOP
                FETCH source INTO u;
                {write} INTO key;
                IF NOT FOUND AND {exists} THEN
                    RAISE SQLSTATE 'NV001';
                END IF;
                good := good + 1;
                keys[good] := key;
            END LOOP;
            EXIT;
        EXCEPTION
            WHEN transaction_rollback OR lock_not_available OR insufficient_resources OR operator_intervention
                OR system_error OR data_corrupted OR index_corrupted OR read_only_sql_transaction
                OR undefined_table OR undefined_column THEN
                RAISE;
            WHEN OTHERS OR assert_failure THEN
                GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, stack = PG_EXCEPTION_CONTEXT;
                -- Too many rows for our own INTO, whose stack has one line; not for a trigger's.
                states[good + 1] := CASE WHEN SQLSTATE = 'P0003' AND strpos(stack, chr(10)) = 0 THEN 'NV002'
                    ELSE SQLSTATE END;
                messages[good + 1] := SQLERRM;
                details[good + 1] := detail;
        END;
        IF good > done THEN
            MOVE BACKWARD good - done + 1 FROM source;
            FOR n IN done + 1 .. good LOOP
                FETCH source INTO u;
                {write} INTO key;
                IF NOT FOUND AND {exists} THEN
                    RAISE SQLSTATE 'NV001';
                END IF;
                keys[n] := key;
            END LOOP;
            MOVE source;
        END IF;
        done := good + 1;
    END LOOP;
    CLOSE source;
    OPEN sink FOR SELECT r.fate, r.words, r.more, {key} FROM unnest(states, messages, details, keys) AS r (fate, words, more, parts);
END
