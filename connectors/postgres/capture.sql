BEGIN
    IF TG_OP = 'DELETE' THEN
        {deleted}
        FROM (SELECT * FROM navette_gone LIMIT {most} + 1) navette_gone HAVING count(*) > 0;
    ELSIF TG_LEVEL = 'ROW' THEN
        {rekeyed};
    ELSE
        {mark};
    END IF;
    RETURN NULL;
END
