#include "hub/merge/match.h"

static bool has_text(FieldList list)
{
    for (size_t i = 0; i < list.count; i++)
        if (list.fields[i]->type == TYPE_TEXT)
            return true;
    return false;
}

Matcher matcher_make(const Entity *entity, FieldList natural_key, FieldList whole)
{
    Matcher matcher = {0};
    for (size_t i = 0; i < entity->n_match && i < MATCH_MAX_ALTERNATIVES - 1; i++)
        matcher.alternatives[matcher.count++] = (MatchAlternative){.fields = entity->match[i]};
    if (!entity->n_match && natural_key.count) {
        /* Where a system tells "a" from "A", each must find its own twin before the other's. */
        matcher.alternatives[matcher.count++] = (MatchAlternative){.fields = natural_key, .exact = true};
        if (has_text(natural_key))
            matcher.alternatives[matcher.count++] = (MatchAlternative){.fields = natural_key};
    }
    if (whole.count)
        matcher.alternatives[matcher.count++] = (MatchAlternative){.fields = whole, .nulls = true};
    return matcher;
}

static uint64_t hash_folded(Value text, uint64_t seed)
{
    if (!g_utf8_validate_len(text.data, text.size, NULL))
        return value_hash(text, seed); /* It holds a NUL. */
    g_autofree char *composed = g_str_is_ascii(text.data) ? NULL : g_utf8_normalize(text.data, -1, G_NORMALIZE_NFKC);
    g_autofree char *folded = composed ? g_utf8_casefold(composed, -1) : g_ascii_strdown(text.data, -1);
    return value_hash(value_of(g_strstrip(folded)), seed);
}

static uint64_t hash_decimal(Value number, uint64_t seed)
{
    if (memchr(number.data, '.', number.size)) {
        while (number.data[number.size - 1] == '0')
            number.size--;
        number.size -= number.data[number.size - 1] == '.';
    }
    return value_hash(number, seed);
}

uint64_t match_hash(Type type, Value value, uint64_t seed)
{
    if (type == TYPE_TEXT)
        return hash_folded(value, seed);
    return type == TYPE_DECIMAL ? hash_decimal(value, seed) : value_hash(value, seed);
}

bool match_equal(Type type, Value a, Value b)
{
    if (value_is_blank(type, a) || value_is_blank(type, b))
        return value_is_blank(type, a) && value_is_blank(type, b);
    return value_equal(type, a, b) || match_hash(type, a, 0) == match_hash(type, b, 0);
}

static Value value_at(const Value *values, size_t stride, size_t index)
{
    return *(const Value *)((const char *)values + index * stride);
}

static uint64_t hash_alternative(const MatchAlternative *alternative, const Value *values, size_t stride, uint64_t hash)
{
    for (size_t i = 0; i < alternative->fields.count; i++) {
        const Field *field = alternative->fields.fields[i];
        Value value = value_at(values, stride, field->index);
        if (value_is_skip(value))
            return 0;
        if (alternative->exact && field->type == TYPE_TEXT && !value_is_null(value))
            hash = value_hash(value, hash);
        else if (!value_is_blank(field->type, value))
            hash = match_hash(field->type, value, hash);
        else if (alternative->nulls)
            hash = value_hash(value_of(""), hash);
        else
            return 0;
    }
    return hash ? hash : 1;
}

bool matcher_hash(const Matcher *matcher, const Value *values, size_t stride, uint64_t *hashes)
{
    bool any = false;
    for (size_t i = 0; i < matcher->count; i++) {
        hashes[i] = hash_alternative(&matcher->alternatives[i], values, stride, i);
        any |= hashes[i] != 0;
    }
    return any;
}

void matcher_hash_record(const Matcher *matcher, const Entity *entity, const Record *record, bool stored,
                         uint64_t *hashes)
{
    const Value *values = stored ? &record->cells->stored : &record->cells->value;
    size_t stride = sizeof(Cell);
    g_autofree Value *own = NULL;
    for (size_t i = 0; i < entity->n_fields; i++) {
        Value value = value_at(values, stride, i);
        if (entity->fields[i].target != entity || !value.data || value_to_int(value) != record->id)
            continue;
        if (!own) {
            own = g_new(Value, entity->n_fields);
            for (size_t f = 0; f < entity->n_fields; f++)
                own[f] = value_at(values, stride, f);
        }
        own[i] = MATCH_ITSELF;
    }
    matcher_hash(matcher, own ? own : values, own ? sizeof(Value) : stride, hashes);
}

bool matcher_joins(const Matcher *matcher, const Entity *entity, const Record *record, const Row *row)
{
    uint64_t of_record[MATCH_MAX_ALTERNATIVES] = {0}, of_row[MATCH_MAX_ALTERNATIVES] = {0};
    matcher_hash_record(matcher, entity, record, false, of_record);
    matcher_hash(matcher, row->values, sizeof(Value), of_row);
    for (size_t i = 0; i < matcher->count; i++)
        if (of_row[i] && of_row[i] == of_record[i])
            return true;
    return false;
}

Likeness match_likeness(const Binding *binding, const Record *record, const Row *row, int64_t until)
{
    const Link *link = &record->links[binding->index];
    Likeness likeness = {0};
    for (size_t i = 0; i < binding->entity->n_fields; i++) {
        Value shadow = record_shadow(record, link, i);
        Type type = binding->entity->fields[i].type;
        if (value_is_skip(row->values[i]) || link->slots[i].counter > until)
            continue;
        bool equal = match_equal(type, shadow, row->values[i]);
        likeness.same += equal && !value_is_blank(type, shadow);
        likeness.different += !equal;
    }
    return likeness;
}
