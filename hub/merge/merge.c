#include "hub/merge/merge.h"

#include "hub/base/clock.h"
#include "hub/merge/edit.h"
#include "hub/merge/wear.h"
#include "hub/model/calendar.h"

/* A stamp that is further in the future came from a wrong clock, so to go back from it is no sign of a restore. */
#define MOST_AHEAD_US (5 * US_PER_SECOND)

/* One row on its way into its record. */
typedef struct {
    const Merge *merge;
    Records *records;
    Record *record;
    Link *link;
    const Row *row;
    Origin origin;
    unsigned result;
    const Field *disputed;
} Merging;

static size_t rank(const Policy *policy, const System *system)
{
    size_t i = 0;
    while (i < policy->n_priority && policy->priority[i] != system)
        i++;
    return i;
}

/* Whether a change from `challenger` beats the value from `holder`. */
static bool policy_prefers(const Policy *policy, Origin challenger, Origin holder)
{
    if (challenger.system == holder.system)
        return true; /* Its own later word. */
    if (policy->kind == POLICY_PRIORITY && rank(policy, challenger.system) != rank(policy, holder.system))
        return rank(policy, challenger.system) < rank(policy, holder.system);
    if (challenger.stamp_us != holder.stamp_us)
        return challenger.stamp_us > holder.stamp_us;
    return holder.system && challenger.system->index < holder.system->index;
}

static Merging start(const Merge *merge, Records *records, Record *record, const Row *row)
{
    Origin origin = {merge->binding->system, row->stamp_us ? row->stamp_us - merge->skew_us : merge->now_us};
    return (Merging){merge, records, record, &record->links[merge->binding->index], row, origin, 0, NULL};
}

/* The system holds `value`, and either the hub's value is owed to it or nothing is. */
static void observe(Merging *m, const Field *field, Value value, bool owed)
{
    Slot *slot = &m->link->slots[field->index];
    record_end_dispute(m->records, m->record, m->merge->binding, field);
    record_set_shadow(m->records, m->record, m->link, field, value);
    slot->flags = owed ? slot->flags | SLOT_OWED : slot->flags & ~SLOT_OWED;
    slot->counter = m->merge->counter;
    m->link->flags &= ~LINK_SET_ASIDE;
    m->result |= MERGED_SHADOW;
}

static void take(Merging *m, const Field *field, Value value)
{
    Origin before = m->record->cells[field->index].origin;
    bool was_wrong = before.stamp_us > m->merge->now_us + MOST_AHEAD_US;
    if (before.system == m->origin.system && m->row->stamp_us && m->origin.stamp_us < before.stamp_us && !was_wrong)
        m->result |= MERGED_BACKWARDS;
    record_set(m->records, m->record, field, value, m->origin, m->merge->binding, m->merge->now_us);
    observe(m, field, value, false);
    m->result |= MERGED_HUB;
}

static void agree(Merging *m, const Field *field, Value value)
{
    Cell *cell = &m->record->cells[field->index];
    if (!cell->given || policy_prefers(&field->policy, m->origin, cell->origin))
        cell->origin = m->origin;
    cell->given = true;
    observe(m, field, value, false);
}

static Conflict *add_conflict(Merging *m, const Field *field, Value value, bool system_wins)
{
    const Cell *cell = &m->record->cells[field->index];
    value = value_copy(m->records->arena, value);
    Conflict conflict = {.hub_id = m->record->id,
                         .at_us = m->merge->now_us,
                         .field = field,
                         .kept_system = system_wins ? m->origin.system : cell->origin.system,
                         .lost_system = system_wins ? cell->origin.system : m->origin.system,
                         .kept = system_wins ? value : cell->value,
                         .lost = system_wins ? cell->value : value};
    g_array_append_val(m->records->conflicts, conflict);
    return &g_array_index(m->records->conflicts, Conflict, m->records->conflicts->len - 1);
}

static void contest(Merging *m, const Field *field, Value value)
{
    Slot *slot = &m->link->slots[field->index];
    const Cell *cell = &m->record->cells[field->index];
    Arena *arena = m->records->arena;
    bool is_worn = m->merge->is_relinking && wear_explains(field->type, cell->value, value, arena);
    bool is_original = m->merge->is_relinking && wear_explains(field->type, value, cell->value, arena);
    if (field->policy.kind == POLICY_MANUAL && !is_worn && !is_original) {
        /* The old shadow stays, so each read finds the conflict again until it is settled. */
        Conflict *conflict = add_conflict(m, field, value, false);
        conflict->open = true;
        conflict->repeated = slot->flags & SLOT_DISPUTED;
        m->record->dirty |= !conflict->repeated;
        m->result |= conflict->repeated ? 0 : MERGED_SHADOW;
        slot->flags |= SLOT_DISPUTED | SLOT_OWED;
        m->disputed = field;
        return;
    }
    bool wins = is_original || (!is_worn && policy_prefers(&field->policy, m->origin, cell->origin));
    add_conflict(m, field, value, wins);
    if (wins)
        take(m, field, value);
    else
        observe(m, field, value, true);
}

/* In a column that was made anew, what a row holds that nobody has touched since is only the column's default. */
static bool is_filler(const Merging *m, const Field *field)
{
    const Retyping *retyping = &m->merge->retypings[field->index];
    return m->link->epoch >= m->merge->field_epochs[field->index] && retyping->former == field->type &&
           m->row->stamp_us && m->row->stamp_us < m->merge->position_us;
}

static void link_field(Merging *m, const Field *field, Value value)
{
    Value held = m->record->cells[field->index].value;
    if (value_equal(field->type, value, held)) {
        agree(m, field, value);
        return;
    }
    Event event = {m->record->id,
                   m->merge->now_us,
                   EVENT_LINKED,
                   m->origin.system,
                   field,
                   held,
                   value_copy(m->records->arena, value)};
    g_array_append_val(m->records->events, event);
    if (value_is_blank(field->type, value)) {
        observe(m, field, value, !value_is_blank(field->type, held));
    } else if (value_is_blank(field->type, held)) {
        take(m, field, value);
    } else if (is_filler(m, field)) {
        add_conflict(m, field, value, false);
        observe(m, field, value, true);
    } else {
        record_set_shadow(m->records, m->record, m->link, field, VALUE_NULL);
        contest(m, field, value);
    }
}

/* After `resync`: the system lost the field's last change. If the row has been edited since, we cannot tell whether
 * this field was, so its value is kept on record. */
static void put_back(Merging *m, const Field *field, Value value)
{
    bool differs = !value_equal(field->type, value, m->record->cells[field->index].value);
    if (differs && (!m->row->stamp_us || m->row->stamp_us >= m->merge->position_us))
        add_conflict(m, field, value, false);
    observe(m, field, value, differs);
}

static bool was_lost(const Merging *m, const Field *field)
{
    const Cell *cell = &m->record->cells[field->index];
    if (!(m->link->flags & LINK_RESTORED))
        return false;
    if (m->merge->binding->direction == DIRECTION_IMPORT)
        return m->row->stamp_us && m->origin.stamp_us < cell->origin.stamp_us;
    return m->link->slots[field->index].flags & SLOT_OWED;
}

/* Whether the row holds what gave the shadow, when the field had another type: 007 where an integer was 7. */
static bool reads_as_before(const Merging *m, const Field *field, Value value)
{
    Type former = m->merge->retypings[field->index].former;
    GTimeZone *zone = m->merge->binding->system->zone;
    Arena *arena = m->records->arena;
    Value shadow = record_shadow(m->record, m->link, field->index);
    if (!value.data || !shadow.data || former == field->type)
        return false;
    if (field->type == TYPE_TIMESTAMP) /* The hub took the shadow to be in UTC. */
        return !calendar_is_infinite(value) && !calendar_is_infinite(shadow) &&
               zone_wall(zone, value_to_instant(value)) == value_to_instant(shadow);
    return !value_parse(former, value, zone, arena, &value) && !value_parse(former, shadow, NULL, arena, &shadow) &&
           value_equal(former, value, shadow);
}

/* Whether a change of type lost the hub's value, or a column that was made anew lost the row's. */
static bool has_no_base(const Merging *m, const Field *field, Value value)
{
    return !m->record->cells[field->index].given ||
           (m->merge->retypings[field->index].former == field->type &&
            !value_equal(field->type, value, record_shadow(m->record, m->link, field->index)));
}

/* The hub follows the system that gave it its value. Nothing is owed for that. */
static void restate(Merging *m, const Field *field, Value value)
{
    const Slot *slot = &m->link->slots[field->index];
    if (m->record->cells[field->index].origin.system == m->origin.system && !(slot->flags & (SLOT_SHADOW | SLOT_OWED)))
        record_restate(m->records, m->record, field, value);
    observe(m, field, value, slot->flags & SLOT_OWED);
}

static void merge_field(Merging *m, const Field *field, Value value, bool linking)
{
    const Cell *cell = &m->record->cells[field->index];
    if (!linking && value_equal(field->type, value, record_shadow(m->record, m->link, field->index)))
        record_end_dispute(m->records, m->record, m->merge->binding, field);
    else if (!binding_is_source(m->merge->binding, field))
        observe(m, field, value, cell->given && !value_equal(field->type, value, cell->value));
    else if (linking)
        link_field(m, field, value);
    else if (was_lost(m, field))
        put_back(m, field, value);
    else if (value_equal(field->type, value, cell->value))
        agree(m, field, value);
    else if ((m->link->slots[field->index].flags & (SLOT_OWED | SLOT_REKEYED)) == SLOT_OWED)
        contest(m, field, value);
    else
        take(m, field, value);
}

void merge_link(const Merge *merge, Records *records, Record *record, Value key)
{
    Link *link = &record->links[merge->binding->index];
    record_clear_reject(records, record, merge->binding, DIRECTION_EXPORT);
    memset(link->slots, 0, records->entity->n_fields * sizeof(Slot));
    link->key = value_copy(records->arena, key);
    link->flags &= LINK_QUEUED;
    link->epoch = 0;
    link->counter = merge->counter;
    link->since_us = merge->linked_us;
    record->dirty = true;
}

void merge_first(const Merge *merge, Records *records, Record *record, const Row *row)
{
    Merging m = start(merge, records, record, row);
    merge_link(merge, records, record, row->key);
    m.link->epoch = merge->epoch;
    record->modified_us = merge->now_us;
    for (size_t i = 0; i < records->entity->n_fields; i++) {
        const Field *field = &records->entity->fields[i];
        if (value_is_skip(row->values[i]))
            continue;
        if (binding_is_source(merge->binding, field))
            record->cells[i] = (Cell){value_copy(records->arena, row->values[i]), VALUE_NULL, m.origin, true};
        else
            record_set_shadow(records, record, m.link, field, row->values[i]);
    }
}

static void report_dispute(Merging *m)
{
    const Field *field = m->disputed;
    const Cell *cell = &m->record->cells[field->index];
    Arena *arena = m->records->arena;
    Value value = m->row->values[field->index];
    Fault fault = {REASON_CONFLICT, field,
                   arena_printf(arena, "%s is %s here and %s in %s", field->name,
                                value_quote(arena, field->type, value), value_quote(arena, field->type, cell->value),
                                cell->origin.system ? cell->origin.system->name : "the hub")};
    record_reject(m->records, m->record, m->merge->binding, DIRECTION_IMPORT, fault,
                  value_hash(value, value_hash(cell->value, 0)));
}

void merge_overrule_delete(Records *records, Record *record, const System *winner, const char *why, int64_t now_us)
{
    Conflict conflict = {.hub_id = record->id,
                         .at_us = now_us,
                         .kept_system = winner,
                         .lost_system = record->deleted_by,
                         .kept = value_of(why),
                         .lost = value_of("deleted")};
    g_array_append_val(records->conflicts, conflict);
    record_revive(records, record, winner, now_us);
}

/* An application has edited the record, so whatever triggers did to it before is over. */
static void end_ping_pong(Records *records, Record *record)
{
    record->hops = 0;
    for (size_t i = 0; i < records->entity->n_bindings; i++)
        if (record->links[i].flags & LINK_PING_PONG)
            record_clear_reject(records, record, &records->entity->bindings[i], DIRECTION_EXPORT);
}

/* Returns whether the row holds an edit that a system which deleted the record cannot have seen. */
static bool merge_fields(Merging *m)
{
    const Entity *entity = m->records->entity;
    bool edited = false;
    for (size_t i = 0; i < entity->n_fields && !(m->record->flags & RECORD_FORGOTTEN); i++) {
        const Field *field = &entity->fields[i];
        Value value = m->row->values[i];
        if (value_is_skip(value))
            continue;
        bool retyped = m->link->epoch < m->merge->retypings[i].epoch;
        bool linking = m->link->epoch < m->merge->field_epochs[i] || (retyped && has_no_base(m, field, value));
        guint n_conflicts = m->records->conflicts->len;
        unsigned before = m->result;
        m->result = 0;
        if (retyped && !linking && reads_as_before(m, field, value))
            restate(m, field, value);
        else
            merge_field(m, field, value, linking);
        /* With no epoch, the row was linked while it was rejected: the deleter never saw its values. */
        edited |= (!linking || !m->link->epoch) && (m->result & MERGED_HUB || m->records->conflicts->len > n_conflicts);
        m->result |= before;
    }
    return edited;
}

unsigned merge_row(const Merge *merge, Records *records, Record *record, const Row *row)
{
    Merging m = start(merge, records, record, row);
    bool imports = merge->binding->direction & DIRECTION_IMPORT;
    bool undeleted = m.link->flags & LINK_SOFT_DELETED;
    bool edited = merge_fields(&m);

    uint32_t past = LINK_OUTSIDE | LINK_SOFT_DELETED | LINK_RESTORED;
    if (m.link->flags & past || m.link->epoch != merge->epoch || record->flags & RECORD_INCOMPLETE) {
        m.link->flags &= ~past;
        m.link->epoch = merge->epoch;
        record->flags &= ~RECORD_INCOMPLETE;
        record->dirty = true;
        m.result |= MERGED_SHADOW;
    }
    if (m.result & MERGED_HUB)
        end_ping_pong(records, record);
    if (record->deleted_us && imports && !(record->flags & RECORD_FORGOTTEN) && (undeleted || edited)) {
        if (undeleted)
            record_revive(records, record, m.origin.system, merge->now_us);
        else
            merge_overrule_delete(records, record, m.origin.system, "edited", merge->now_us);
        m.result |= MERGED_HUB;
    }
    if (m.disputed)
        report_dispute(&m);
    else
        record_clear_reject(records, record, merge->binding, DIRECTION_IMPORT);
    return m.result;
}

void merge_answer(const Merge *merge, Records *records, Record *record, const Row *row)
{
    const Entity *entity = records->entity;
    Merging m = start(merge, records, record, row);
    const Field *looping = NULL;
    for (size_t i = 0; i < entity->n_fields; i++) {
        const Field *field = &entity->fields[i];
        Value value = row->values[i];
        if (value_is_skip(value))
            continue;
        if (!binding_is_source(merge->binding, field) || record->flags & RECORD_FORGOTTEN) {
            observe(&m, field, value, m.link->slots[i].flags & SLOT_OWED); /* Putting it back would never end. */
        } else if (record->hops >= MERGE_MAX_HOPS) {
            observe(&m, field, value, true);
            looping = field;
        } else {
            merge_field(&m, field, value, false);
        }
    }
    record->hops += (m.result & MERGED_HUB) != 0;
    if (m.disputed)
        report_dispute(&m);
    if (looping) {
        Fault fault = {REASON_PING_PONG, looping,
                       arena_printf(records->arena,
                                    "the systems changed the row %d times in answer to each other; "
                                    "the last to move was %s",
                                    MERGE_MAX_HOPS + 1, looping->name)};
        record_reject(records, record, merge->binding, DIRECTION_EXPORT, fault, record_hash(record, entity));
    }
}
