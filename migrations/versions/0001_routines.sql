-- Small tables whose every row is short-lived: vacuum by the number of dead rows, and promptly.
ALTER TABLE open_calls SET (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 2000,
    autovacuum_vacuum_cost_delay = 0, vacuum_truncate = false);
ALTER TABLE open_items SET (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 2000,
    autovacuum_vacuum_cost_delay = 0, vacuum_truncate = false, fillfactor = 50);
-- Room to finish a call on its own page, without touching its indexes.
ALTER TABLE calls SET (fillfactor = 70);
-- Every filter reads the pending list in full.
ALTER INDEX verdicts_tags SET (gin_pending_list_limit = 256);

CREATE FUNCTION keep_verdicts() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NEW.current OR to_jsonb(NEW) - 'current' <> to_jsonb(OLD) - 'current' THEN
        RAISE 'verdicts are append-only: add a new one';
    END IF;
    RETURN NEW;
END $$;
CREATE TRIGGER append_only BEFORE UPDATE ON verdicts FOR EACH ROW EXECUTE FUNCTION keep_verdicts();

-- Adds the current verdicts among the changed rows to their job's counts, or takes them away.
CREATE FUNCTION count_verdicts() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO verdict_counts AS counts
    SELECT v.job_id, f.facet, f.value, count(*) * TG_ARGV[0]::int
    FROM changed v, LATERAL (VALUES
        ('status', v.status),
        ('decided_by', v.decided_by),
        ('passed', v.passed::text),
        ('disagreed', v.disagreed::text),
        ('confidence', (floor(v.confidence * 10) - (v.confidence = 1)::int)::text)
    ) f (facet, value)
    WHERE v.current AND f.value IS NOT NULL
    GROUP BY 1, 2, 3
    ON CONFLICT (job_id, facet, value) DO UPDATE SET count = counts.count + excluded.count;
    RETURN NULL;
END $$;
CREATE TRIGGER count_added AFTER INSERT ON verdicts REFERENCING NEW TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION count_verdicts(1);
CREATE TRIGGER count_retired AFTER UPDATE ON verdicts REFERENCING OLD TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION count_verdicts('-1');

CREATE FUNCTION count_usage() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE sign int := TG_ARGV[0];
BEGIN
    INSERT INTO role_usage AS u
    SELECT c.job_id, c.role, c.model,
        sign * count(*) FILTER (WHERE a.unconfirmed OR t.input + t.output > 0 OR a.outcome = 'ok'),
        sign * count(*) FILTER (WHERE a.outcome = 'reused'),
        sign * count(*) FILTER (WHERE a.cost_usd IS NULL),
        sign * count(*) FILTER (WHERE a.unconfirmed),
        sign * sum(t.input),
        sign * sum(t.output),
        sign * coalesce(sum(a.cost_usd), 0),
        sign * coalesce(sum(a.cost_usd) FILTER (WHERE a.unconfirmed), 0)
    FROM changed a,
        LATERAL (SELECT job_id, role, model FROM calls WHERE id = a.call_id LIMIT 1) c,
        LATERAL (SELECT a.input_tokens + a.cache_read_tokens + a.cache_write_tokens AS input,
            a.output_tokens + a.thinking_tokens AS output) t
    GROUP BY 1, 2, 3
    ON CONFLICT (job_id, role, model) DO UPDATE SET
        calls = u.calls + excluded.calls,
        reused = u.reused + excluded.reused,
        unpriced = u.unpriced + excluded.unpriced,
        unconfirmed = u.unconfirmed + excluded.unconfirmed,
        input_tokens = u.input_tokens + excluded.input_tokens,
        output_tokens = u.output_tokens + excluded.output_tokens,
        cost_usd = u.cost_usd + excluded.cost_usd,
        unconfirmed_usd = u.unconfirmed_usd + excluded.unconfirmed_usd;
    RETURN NULL;
END $$;
CREATE TRIGGER usage_added AFTER INSERT ON attempts REFERENCING NEW TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION count_usage(1);
CREATE TRIGGER usage_corrected_from AFTER UPDATE ON attempts REFERENCING OLD TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION count_usage('-1');
CREATE TRIGGER usage_corrected_to AFTER UPDATE ON attempts REFERENCING NEW TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION count_usage(1);

CREATE FUNCTION announce_job() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NEW.state IN ('done', 'paused') THEN
        INSERT INTO job_events (job_id, state, reason) VALUES (NEW.id, NEW.state, NEW.reason);
    END IF;
    PERFORM pg_notify('tiebreak_stopped', NEW.id);
    RETURN NULL;
END $$;
CREATE TRIGGER stopped AFTER UPDATE OF state ON jobs FOR EACH ROW
    WHEN (NEW.state <> OLD.state AND NEW.state <> 'running') EXECUTE FUNCTION announce_job();

CREATE VIEW call_usage AS
SELECT c.job_id, i.id AS item, c.position, c.role, c.round, c.model, j.settings ->> 'mode' AS mode,
    a.outcome, a.input_tokens, a.cache_read_tokens, a.cache_write_tokens, a.output_tokens,
    a.thinking_tokens, a.cost_usd, a.unconfirmed, a.latency_ms, a.stop_reason, a.request_id,
    a.error, a.finished_at
FROM attempts a
JOIN calls c ON c.id = a.call_id
JOIN items i ON i.job_id = c.job_id AND i.position = c.position
JOIN jobs j ON j.id = c.job_id;

CREATE VIEW item_verdicts AS
SELECT i.job_id, i.position, i.id AS item, j.settings ->> 'mode' AS mode,
    coalesce(v.status, 'pending') AS status, v.decided_by, v.answer, v.confidence,
    coalesce(v.fields, '{}') AS fields, v.passed, v.quality_score,
    coalesce(v.confirmed_issues, '[]') AS confirmed_issues,
    coalesce(v.dismissed_flags, '[]') AS dismissed_flags, coalesce(v.critics, '[]') AS critics,
    v.error, v.disagreed, v.note, coalesce(v.sampled, false) AS sampled,
    u.input_tokens, u.output_tokens, u.cost_usd,
    i.question, i.output, i.prompt, i.context, i.reference, i.metadata
FROM items i
JOIN jobs j ON j.id = i.job_id
LEFT JOIN verdicts v ON v.job_id = i.job_id AND v.position = i.position AND v.current
CROSS JOIN LATERAL (
    SELECT coalesce(sum(input_tokens + cache_read_tokens + cache_write_tokens), 0)::bigint
            AS input_tokens,
        coalesce(sum(output_tokens + thinking_tokens), 0)::bigint AS output_tokens,
        CASE WHEN count(*) = count(cost_usd) THEN coalesce(sum(cost_usd), 0) END AS cost_usd
    FROM calls c JOIN attempts a ON a.call_id = c.id
    WHERE c.job_id = i.job_id AND c.position = i.position
) u;
