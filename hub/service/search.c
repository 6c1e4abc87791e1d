#include "hub/service/search.h"

#include "hub/base/error.h"
#include "hub/search/lookup.h"

bool search_needs_similar(const Entity *entity, GError **error)
{
    if (entity->similar.count)
        return true;
    error_set(error, ERROR_USAGE, "entity \"%s\" does not say which of its fields tell records apart", entity->name);
    return error_hint(error, "Add `similar: [FIELD, ...]` to it, at %s:%d, and run `navette sync`.", entity->place.file,
                      entity->place.line);
}

static json_object *describe(const Entity *entity, const Record *record)
{
    json_object *description = json_object_new_object();
    json_put_hub_id(description, "hub_id", record->id);
    json_object *keys = json_put_object(description, "keys");
    for (size_t i = 0; i < entity->n_bindings; i++)
        if (!value_is_null(record->links[i].key))
            json_put_value(keys, entity->bindings[i].system->name, TYPE_TEXT, record->links[i].key);
    json_object *fields = json_put_object(description, "fields");
    for (size_t i = 0; i < entity->n_fields; i++)
        json_put_value(fields, entity->fields[i].name, entity->fields[i].type, record->cells[i].value);
    return description;
}

static bool refuse_field(const Entity *entity, const char *name, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(0, NULL, true);
    for (size_t i = 0; i < entity->similar.count; i++)
        g_ptr_array_add(names, (char *)entity->similar.fields[i]->name);
    g_autofree char *list = g_strjoinv(", ", (char **)names->pdata);
    error_set(error, ERROR_USAGE, "\"%s\" cannot be searched by \"%s\"", entity->name, name);
    error_detail(error, "Its \"similar\" fields are %s.", list);
    return error_suggest(error, name, names);
}

static bool place_term(const Entity *entity, Setting term, Arena *arena, Value *query, GError **error)
{
    size_t at = 0;
    while (at < entity->similar.count && strcmp(entity->similar.fields[at]->name, term.name) != 0)
        at++;
    if (at == entity->similar.count)
        return refuse_field(entity, term.name, error);
    if (!value_is_null(query[at]))
        return error_set(error, ERROR_USAGE, "\"%s\" is given twice", term.name);
    if (!g_utf8_validate(term.value, -1, NULL))
        return error_set(error, ERROR_USAGE, "the value for \"%s\" is not UTF-8", term.name);
    /* What is not of the field's type, such as a date with a slip in it, is still worth looking for. */
    Type type = entity->similar.fields[at]->type;
    if (type == TYPE_TEXT || type == TYPE_CODE || value_parse(type, value_of(term.value), NULL, arena, &query[at]))
        query[at] = value_of(*term.value ? term.value : NULL);
    return true;
}

static bool read_state(Store *store, const Entity *entity, IndexState *state, bool *usable, GError **error)
{
    bool any = false;
    if (!index_state_read(store, entity, state, usable, error) ||
        (!*usable && !store_has_live(store, entity, &any, error)))
        return false;
    if (!any)
        return true;
    error_set(error, ERROR_USAGE, "\"%s\" has not been indexed since its \"similar\" changed", entity->name);
    return error_hint(error, "Run `navette sync`.");
}

static bool check_limit(int64_t limit, GError **error)
{
    return (limit >= 1 && limit <= SEARCH_MAX_LIMIT) ||
           error_set(error, ERROR_USAGE, "the limit of a search is from 1 to %d", SEARCH_MAX_LIMIT);
}

json_object *search_find(Store *store, const Entity *entity, const Setting *terms, size_t n_terms, int64_t limit,
                         GError **error)
{
    if (!search_needs_similar(entity, error) || !check_limit(limit, error))
        return NULL;
    if (!n_terms) {
        error_set(error, ERROR_USAGE, "there is nothing to search for");
        error_hint(error, "Give at least one field, as in %s=VALUE.", entity->similar.fields[0]->name);
        return NULL;
    }
    g_autoptr(Records) records = records_new(entity);
    Value query[SIMILAR_MAX_FIELDS] = {0};
    for (size_t i = 0; i < n_terms; i++)
        if (!place_term(entity, terms[i], records->arena, query, error))
            return NULL;

    g_autofree IndexState *state = g_new(IndexState, 1);
    bool usable;
    if (!read_state(store, entity, state, &usable, error))
        return NULL;
    if (!usable)
        return json_object_new_array();
    g_autoptr(GArray) hits = lookup_run(store, state, query, (size_t)limit, records, error);
    if (!hits)
        return NULL;
    json_object *found = json_object_new_array();
    for (size_t i = 0; i < hits->len; i++) {
        Hit hit = g_array_index(hits, Hit, i);
        json_put_number(json_put(found, NULL, describe(entity, hit.record)), "score", weight_to_probability(hit.weight),
                        6);
    }
    return found;
}
