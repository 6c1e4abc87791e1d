#include "hub/flows/import/intake.h"

#include "hub/base/ids.h"
#include "hub/flows/echoes.h"
#include "hub/flows/feed.h"
#include "hub/flows/import/matching.h"
#include "hub/flows/import/parents.h"
#include "hub/flows/import/scouting.h"
#include "hub/flows/import/strangers.h"
#include "hub/flows/references.h"
#include "hub/merge/edit.h"
#include "hub/model/key.h"

/* One batch. */
typedef struct {
    Flow *flow;
    Stage stage;
    Merge merge;
    Records *records;
    GHashTable *rejected_parents; /* See parents_resolve(). */
} Intake;

static bool imports(const Flow *flow)
{
    return flow->binding->direction & DIRECTION_IMPORT;
}

static uint64_t hash_row(const Flow *flow, const Row *row)
{
    uint64_t hash = row->raw_hash;
    for (size_t i = 0; !row->fault.reason && i < flow->entity->n_fields; i++)
        hash = value_hash(row->values[i], hash);
    return hash;
}

static bool is_first_reject(const Flow *flow, const Row *row)
{
    return !flow->reading || !row->key.data ||
           g_hash_table_add(flow->reading->rejected, GSIZE_TO_POINTER(value_hash(row->key, 0)));
}

static void count_reject(Flow *flow, const Record *record, const Row *row, Fault fault)
{
    if (!is_first_reject(flow, row))
        return;
    flow->in.rejected++;
    flow_tell_step(flow, (Step){.kind = STEP_REJECT,
                                .direction = DIRECTION_IMPORT,
                                .key = row->key,
                                .hub_id = record ? record->id : 0,
                                .fault = fault});
}

static void reject_linked(Flow *flow, Records *records, Record *record, const Row *row, Fault fault)
{
    record_reject(records, record, flow->binding, DIRECTION_IMPORT, fault, hash_row(flow, row));
    count_reject(flow, record, row, fault);
}

/* Tells what the merge has just changed in the record. */
static void tell_changes(const Flow *flow, const Record *record, StepKind kind)
{
    if (!flow->cycle->options->on_step)
        return;
    size_t count = flow->entity->n_fields;
    g_autofree Value *values = g_new(Value, 2 * count);
    for (size_t i = 0; i < count; i++) {
        bool moved = cell_has_changed(&record->cells[i]);
        values[i] = moved && !record->is_new ? record->cells[i].stored : VALUE_SKIP;
        values[count + i] = moved ? record->cells[i].value : VALUE_SKIP;
    }
    Value key = record->links[flow->binding->index].key;
    flow_tell_step(flow, (Step){kind, NULL, DIRECTION_IMPORT, key, record->id, values, values + count, {0}});
}

/* A value that cannot be read, in a column that is no source, is put back like any other local edit. */
static bool is_put_back(const Flow *flow, Records *records, Record *record, const Row *row)
{
    const Field *field = row->fault.field;
    if (imports(flow) && (!field || binding_is_source(flow->binding, field)))
        return false;
    if (field && record->cells[field->index].given) {
        Link *link = &record->links[flow->binding->index];
        Value unreadable = value_of_int(records->arena, (int64_t)row->raw_hash);
        link->slots[field->index].flags |= SLOT_OWED | SLOT_SHADOW;
        link->slots[field->index].shadow = value_is_null(record->cells[field->index].value) ? unreadable : VALUE_NULL;
        record->dirty = true;
    }
    return true;
}

void intake_merge(Flow *flow, const Merge *merge, Records *records, Record *record, const Row *row)
{
    if (row->fault.reason && !(record->flags & RECORD_FORGOTTEN) && !is_put_back(flow, records, record, row)) {
        reject_linked(flow, records, record, row, row->fault);
        return;
    }
    bool is_known = !(record->flags & RECORD_INCOMPLETE) && record->links[flow->binding->index].epoch;
    bool was_rejected = record->links[flow->binding->index].flags & LINK_IMPORT_REJECT;
    unsigned result = merge_row(merge, records, record, row);
    flow->progress->owes_receipt |= result != 0;
    flow->in.rejected += record->links[flow->binding->index].flags & LINK_DISPUTED && is_first_reject(flow, row);
    if (!(result & MERGED_HUB))
        return;
    flow->in.updated += is_known;
    tell_changes(flow, record, STEP_UPDATE);
    if (flow->reading && is_known && !was_rejected) {
        flow->reading->hidden += flow->reading->is_whole && row->stamp_us && row->stamp_us < flow->reading->since_us;
        flow->reading->backwards += (result & MERGED_BACKWARDS) != 0;
    }
}

/* Whether the parent that `field` names may still be taken in, at a later stage. */
static bool may_come(const Intake *in, const Field *field)
{
    const Flow *parent = reference_parent(in->flow, field);
    if (in->flow->reading->only_links)
        return true;
    return in->stage != STAGE_LAST && !flow_is_stream(in->flow) &&
           (reference_loops(in->flow->entity, field) || (parent->reading && parent->reading->put_off));
}

static Fault unknown_parent(const Intake *in, const Field *field, const Row *row)
{
    return parents_fault(in->flow, field, row->values[field->index], in->rejected_parents, in->records->arena);
}

static void put_off_linked(Intake *in, Record *record)
{
    record_remind(in->records, record, in->flow->binding);
    in->flow->reading->put_off++;
}

static void take_live(Intake *in, Record *record, const Row *row)
{
    Flow *flow = in->flow;
    g_hash_table_remove(flow->reading->gone, ID_KEY(record->id));
    const Field *unknown = references_unknown(flow, record, row);
    if (!unknown || row->fault.reason || record->flags & RECORD_FORGOTTEN)
        intake_merge(flow, &in->merge, in->records, record, row);
    else if (may_come(in, unknown))
        put_off_linked(in, record);
    else
        reject_linked(flow, in->records, record, row, unknown_parent(in, unknown, row));
}

static void take_linked(Intake *in, Record *record, const Row *row)
{
    Flow *flow = in->flow;
    Link *link = &record->links[flow->binding->index];
    if (flow->reading->only_links)
        return;
    if (row->state == ROW_MISSING) {
        g_hash_table_insert(flow->reading->gone, ID_KEY(record->id), GINT_TO_POINTER(GONE_HARD));
    } else if (link->flags & LINK_KEPT || (row->state == ROW_SOFT_DELETED && link->flags & LINK_SOFT_DELETED)) {
        record_clear_reject(in->records, record, flow->binding, DIRECTION_IMPORT);
    } else if (row->state == ROW_SOFT_DELETED) {
        g_hash_table_insert(flow->reading->gone, ID_KEY(record->id), GINT_TO_POINTER(GONE_SOFT));
    } else if (row->state == ROW_OUTSIDE) {
        record_clear_reject(in->records, record, flow->binding, DIRECTION_IMPORT);
        record_clear_reject(in->records, record, flow->binding, DIRECTION_EXPORT);
        record->dirty |= !(link->flags & LINK_OUTSIDE);
        link->flags |= LINK_OUTSIDE;
    } else {
        take_live(in, record, row);
    }
}

static void put_reject(Intake *in, Reject reject, const Match *match)
{
    reject.matches = match->hashes;
    reject.n_matches = match->n_hashes;
    g_array_append_val(in->records->rejects, reject);
}

static Reject reject_of(const Intake *in, const Row *row, Fault fault)
{
    return (Reject){.binding = in->flow->binding,
                    .direction = DIRECTION_IMPORT,
                    .key = row->key,
                    .fault = fault,
                    .row_hash = fault.reason ? hash_row(in->flow, row) : 0};
}

static void put_off_unlinked(Intake *in, const Row *row, const Match *match)
{
    put_reject(in, reject_reminder(in->flow->binding, row->key), match);
    in->flow->reading->put_off++;
}

static void reject_unlinked(Intake *in, const Row *row, const Match *match, Fault fault)
{
    put_reject(in, reject_of(in, row, fault), match);
    count_reject(in->flow, NULL, row, fault);
}

static void link_row(Intake *in, Record *record, const Row *row)
{
    Flow *flow = in->flow;
    Link *link = &record->links[flow->binding->index];
    Event event = {record->id, in->merge.now_us, EVENT_LINK, flow->binding->system, NULL, VALUE_NULL, row->key};
    g_array_append_val(in->records->events, event);
    flow_tell_step(flow, (Step){STEP_LINK, NULL, DIRECTION_IMPORT, row->key, record->id, NULL, NULL, {0}});
    if (value_is_null(link->key)) {
        merge_link(&in->merge, in->records, record, row->key);
    } else { /* Deleted and inserted again: only what differs from the old row is an edit. */
        link->former_key = key_is_void(link->key) ? link->former_key : link->key;
        record_rekey(in->records, record, flow->binding, row->key);
        link->counter = in->merge.counter;
        link->since_us = in->merge.linked_us;
    }
    if (imports(flow))
        record_revive(in->records, record, flow->binding->system, in->merge.now_us);
    if (flow->reading->only_links)
        put_reject(in, reject_of(in, row, (Fault){0}), &(Match){0});
    flow->progress->owes_receipt = true;
    take_live(in, record, row);
}

/* With `unknown`, the record is made at once, so that rows which refer to each other can all find their parents. */
static Record *create(Intake *in, Row *row, const Field *unknown, GError **error)
{
    Flow *flow = in->flow;
    Record *record = ledger_create(flow->cycle->ledger, in->records, error);
    if (!record)
        return NULL;
    for (size_t i = 0; unknown && i < flow->entity->n_fields; i++)
        if (reference_dangles(&flow->entity->fields[i], row->values[i]))
            row->values[i] = VALUE_SKIP;
    merge_first(&in->merge, in->records, record, row);
    if (unknown) {
        record->flags |= RECORD_INCOMPLETE;
        put_off_linked(in, record);
    }
    flow->progress->owes_receipt = true;
    flow->in.created++;
    tell_changes(flow, record, STEP_INSERT);
    return record;
}

/* The alternative that a restored hub adds has every field, and would keep each loop of references out. */
static bool is_matched_on(const Flow *flow, const Field *field)
{
    const Matcher *matcher = ledger_matcher(flow->cycle->ledger, flow->entity);
    for (size_t a = 0; a < matcher->count && !flow->reading->is_alone; a++)
        if (!matcher->alternatives[a].nulls && field_list_has(matcher->alternatives[a].fields, field))
            return true;
    return false;
}

/* Whether any of the row's unknown parents must come before it can be matched or made. */
static bool needs_parent(const Flow *flow, const Row *row)
{
    const Entity *entity = flow->entity;
    for (size_t i = 0; i < entity->n_fields; i++) {
        const Field *field = &entity->fields[i];
        if (reference_dangles(field, row->values[i]) && binding_is_source(flow->binding, field) &&
            (!reference_leads_back(flow->cycle->mapping, entity, field) ||
             (is_matched_on(flow, field) && !reference_is_to_itself(entity, field, row))))
            return true;
    }
    return false;
}

static bool must_wait(const Intake *in, const Row *row, const Match *match, const Field *unknown)
{
    if (in->stage == STAGE_SCAN && match->has_candidates)
        return true;
    if (in->flow->reading->only_links)
        return imports(in->flow);
    return unknown && !row->fault.reason && may_come(in, unknown) && needs_parent(in->flow, row);
}

/* `*record` gets the row's record, if it has one afterwards. */
static bool take_unlinked(Intake *in, Row *row, const Match *match, Record **record, GError **error)
{
    Flow *flow = in->flow;
    if (row->state != ROW_LIVE || flow_has_expired(flow, row) ||
        (flow->doubted && g_hash_table_contains(flow->doubted, row->key.data)))
        return true;
    const Field *unknown = references_unknown(flow, NULL, row);
    if (match->record)
        link_row(in, *record = match->record, row);
    else if (match->fault.reason)
        reject_unlinked(in, row, match, match->fault);
    else if (must_wait(in, row, match, unknown))
        put_off_unlinked(in, row, match);
    else if (!imports(flow))
        return true;
    else if (row->fault.reason)
        reject_unlinked(in, row, match, row->fault);
    else if (flow->entity->retain_ms && !row->stamp_us && !flow_is_stream(flow))
        reject_unlinked(in, row, match,
                        (Fault){REASON_BAD_VALUE, NULL, "its `changed` column is null, and `retain` needs it"});
    else if (unknown && !may_come(in, unknown))
        reject_unlinked(in, row, match, unknown_parent(in, unknown, row));
    else
        return (*record = create(in, row, unknown, error)) != NULL;
    return true;
}

static Records *load_linked(Flow *flow, const Rows *rows, Stage stage, Record **found, GError **error)
{
    if (flow->reading->is_first && stage == STAGE_SCAN)
        return records_new(flow->entity);
    flow->reading->last_loaded = rows->count;
    return scouting_load(flow, rows, found, error);
}

/* NOLINTNEXTLINE(misc-no-recursion): parents_resolve() takes in rows of earlier entities only. */
bool intake_rows(Flow *flow, Rows *rows, Stage stage, GError **error)
{
    g_autoptr(GHashTable) rejected_parents = g_hash_table_new(NULL, NULL);
    g_autofree Record **found = g_new0(Record *, rows->count);
    g_autofree Fault *doubts = g_new0(Fault, rows->count);
    Reading *reading = flow->reading;
    for (size_t i = 0; i < rows->count; i++) /* Before inserts, a row that has a record is not merged. */
        echoes_note(flow, reading->only_links ? &(Row){.key = rows->rows[i].key} : &rows->rows[i]);
    if (rows->findings)
        findings_give_parents(rows->findings);
    g_autoptr(Records) records = parents_resolve(flow, rows, stage, rejected_parents, error)
                                     ? load_linked(flow, rows, stage, found, error)
                                     : NULL;
    if (!records)
        return false;
    /* It borrows from the ledger, which another thread may have loaded anew while parents were fetched. */
    Intake in = {flow, stage, flow_merge(flow), records, rejected_parents};
    if (reading->linked_us)
        in.merge.linked_us = reading->linked_us;
    if (!strangers_part(flow, records, rows, found, doubts, error))
        return false;
    for (size_t i = 0; i < rows->count; i++) {
        const Row *row = &rows->rows[i];
        reading->newest_us = MAX(reading->newest_us, row->stamp_us);
        /* A reject may be filed under the key with no flag on a link to say so. What still fails is put again. */
        bool is_flagged =
            found[i] && found[i]->links[flow->binding->index].flags & (LINK_IMPORT_REJECT | LINK_DISPUTED);
        if (!is_flagged && (stage != STAGE_SCAN || (!found[i] && flow->rejects.imports)) && !reading->only_links)
            put_reject(&in, reject_of(&in, row, (Fault){0}), &(Match){0});
        if (found[i])
            take_linked(&in, found[i], row);
    }
    Match *matches = matching_find(flow, records, rows, found, stage, error);
    if (!matches)
        return false;
    for (size_t i = 0; i < rows->count; i++) {
        if (doubts[i].reason && !matches[i].fault.reason && !(stage == STAGE_SCAN && matches[i].has_candidates))
            matches[i].fault = doubts[i];
        if (!found[i] && !take_unlinked(&in, &rows->rows[i], &matches[i], &found[i], error))
            return false;
        if (found[i] && reading->seen)
            ids_mark(reading->seen, found[i]->id);
    }
    flow->in.read += (int64_t)rows->count;
    flow_tell_progress(flow, &flow->in);
    return feed_save(flow, records, error);
}

bool intake_scanned(Flow *flow, Rows *rows, void *unused G_GNUC_UNUSED, GError **error)
{
    /* A stream's rows are costly to read again, if they can be, so each is decided at once. */
    return intake_rows(flow, rows, flow_is_stream(flow) ? STAGE_LAST : STAGE_SCAN, error);
}

/* A message that has left its stream was not deleted, and its reject stands. */
static bool drop_expired(Rows *rows)
{
    size_t kept = 0;
    for (size_t i = 0; i < rows->count; i++)
        if (rows->rows[i].state != ROW_MISSING)
            rows->rows[kept++] = rows->rows[i];
    rows->count = kept;
    return kept > 0;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
bool intake_keys(Flow *flow, const Value *keys, size_t count, Stage stage, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Rows rows = {.arena = arena};
    size_t step = flow_batch_size(flow);
    for (size_t done = 0; done < count; done += step)
        if (!cycle_goes_on(flow->cycle, error) ||
            !reading_fetch(flow, keys + done, MIN(step, count - done), false, &rows, error) ||
            ((!flow_is_stream(flow) || drop_expired(&rows)) && !intake_rows(flow, &rows, stage, error)))
            return false;
    return true;
}

bool intake_records(Flow *flow, const GArray *ids, GError **error)
{
    for (size_t done = 0; done < ids->len; done += BATCH_MAX_ROWS) {
        g_autoptr(Arena) arena = arena_new();
        size_t count = MIN(BATCH_MAX_ROWS, ids->len - done), linked = 0;
        Value *keys = arena_array(arena, Value, count);
        if (!store_keys_of_ids(flow->cycle->store, flow->binding, ids_at(ids, done), count, arena, keys, error))
            return false;
        for (size_t i = 0; i < count; i++)
            if (!value_is_null(keys[i]))
                keys[linked++] = keys[i];
        if (!intake_keys(flow, keys, linked, STAGE_RETRY, error))
            return false;
    }
    return true;
}

bool intake_retry(Flow *flow, Stage stage, int64_t through, GError **error)
{
    flow->reading->put_off = 0;
    for (int64_t after = 0; flow->has_rejects && port_can_fetch(flow->port);) {
        g_autoptr(Batch) rejects = batch_new(2);
        if (!store_rejects_to_retry(flow->cycle->store, flow->binding, after, through, rejects, error))
            return false;
        if (!rejects->count)
            break;
        Value *keys = arena_array(rejects->arena, Value, rejects->count);
        for (size_t i = 0; i < rejects->count; i++)
            keys[i] = batch_row(rejects, i)[1];
        after = value_to_int(batch_row(rejects, rejects->count - 1)[0]);
        if (!intake_keys(flow, keys, rejects->count, stage, error))
            return false;
    }
    return true;
}
