-- Each query here is run for each machine when its figures are read anew, with the parameters
-- that daemon/monitoring/machine_figures.py gives. The catalogue finds the rows under the query's name.

-- name: failed_last_hour
-- By tool: the records that arrived in the last hour and are open dead letters, and all that
-- arrived. Damage from before the install is no error of today's.
SELECT tool, sum(failed)::bigint, sum(arrived)::bigint FROM (
    SELECT tool, 0 AS failed, count AS arrived FROM log
    WHERE machine = %(machine)s AND received_at > now() - interval '1 hour'
    UNION ALL
    SELECT d.tool, 1, (d.seq IS NULL)::int FROM dead_letters d LEFT JOIN log l USING (seq)
    WHERE d.machine = %(machine)s AND d.state = 'open' AND (d.source IS NULL OR d.written_at >= %(installed_at)s)
        AND coalesce(l.received_at, d.at) > now() - interval '1 hour'
) records WHERE tool <> ALL (%(gathered)s) GROUP BY tool;

-- name: unrecognised_last_day
-- By tool: the records of unknown types that arrived in the last day, and all that arrived.
SELECT l.tool, sum(r.unrecognised)::bigint, sum(l.count)::bigint FROM log l JOIN receipts r USING (seq)
WHERE l.machine = %(machine)s AND l.received_at > now() - interval '24 hours'
    AND l.tool <> ALL (%(gathered)s)
GROUP BY l.tool;

-- name: outcomes
-- A daemon with no producers is no machine, so its backups and restarts count as the hub's.
SELECT outcome, sum(count)::bigint, extract(epoch FROM max(at))::float FROM outcomes
WHERE machine = %(machine)s OR %(hosts)s AND machine NOT IN (SELECT name FROM machines)
GROUP BY outcome;

-- name: injections
SELECT tool, state, count(*) FROM injections WHERE machine = %(machine)s GROUP BY tool, state;

-- name: hook_calls
SELECT tool, outcome, count FROM hook_calls WHERE machine = %(machine)s;
