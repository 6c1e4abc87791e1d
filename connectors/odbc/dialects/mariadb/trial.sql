DECLARE navette_row, navette_at, navette_errno INT;
DECLARE navette_state, navette_text TEXT CHARACTER SET utf8mb4;
DECLARE CONTINUE HANDLER FOR 1265, 1364, 1366, 1644, SQLSTATE '22001', SQLSTATE '22003', SQLSTATE '22007',
                             SQLSTATE '23000', SQLSTATE '45000'
BEGIN
    GET DIAGNOSTICS navette_at = NUMBER;
    REPEAT
        GET DIAGNOSTICS CONDITION navette_at
            navette_errno = MYSQL_ERRNO, navette_state = RETURNED_SQLSTATE, navette_text = MESSAGE_TEXT;
        SET navette_at = navette_at - 1;
    UNTIL navette_errno <> 4094 OR navette_at = 0 END REPEAT;
    SELECT navette_row, navette_errno, navette_state, navette_text;
END;
