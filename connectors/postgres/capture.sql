BEGIN
    IF TG_OP = 'DELETE' THEN
        {deleted} FROM navette_gone;
    ELSIF TG_LEVEL = 'ROW' THEN
        {rekeyed};
    ELSE
        {mark};
    END IF;
    RETURN NULL;
END
