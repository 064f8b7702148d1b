-- Sources with a message that is dated far beyond its arrival are projected again.

UPDATE sources SET revised = true WHERE id IN (
    SELECT source FROM messages
        JOIN (SELECT source, max(received_at) AS arrived FROM log GROUP BY source) log USING (source)
    WHERE at > arrived + interval '1 day'
);
