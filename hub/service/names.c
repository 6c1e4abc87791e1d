#include "hub/service/names.h"

#include "hub/base/error.h"

const Entity *names_entity(const Mapping *mapping, const char *name, GError **error)
{
    const Entity *entity = mapping_entity(mapping, name);
    if (entity)
        return entity;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (size_t i = 0; i < mapping->n_entities; i++)
        g_ptr_array_add(names, (char *)mapping->entities[i]->name);
    error_set(error, ERROR_NOT_FOUND, "%s has no entity \"%s\"", mapping->path, name);
    error_suggest(error, name, names);
    return NULL;
}

const System *names_system(const Mapping *mapping, const char *name, GError **error)
{
    const System *system = mapping_system(mapping, name);
    if (system)
        return system;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (size_t i = 0; i < mapping->n_systems; i++)
        g_ptr_array_add(names, (char *)mapping->systems[i].name);
    error_set(error, ERROR_NOT_FOUND, "%s has no system \"%s\"", mapping->path, name);
    error_suggest(error, name, names);
    return NULL;
}

static bool load_by_id(Store *store, Records *records, const char *text, Record **found, GError **error)
{
    gint64 id;
    if (!g_ascii_string_to_signed(text, 10, 1, INT64_MAX, &id, NULL))
        return error_set(error, ERROR_USAGE, "\"%s\" is not a hub id, which is a number from 1", text);
    return store_load_ids(store, records, &(int64_t){id}, 1, found, error);
}

static bool load_by_key(Store *store, Records *records, const char *system, Value key, Record **found, GError **error)
{
    const Entity *entity = records->entity;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (size_t i = 0; i < entity->n_bindings; i++) {
        if (strcmp(entity->bindings[i].system->name, system) == 0)
            return store_load_keys(store, records, &entity->bindings[i], &key, 1, found, error);
        g_ptr_array_add(names, (char *)entity->bindings[i].system->name);
    }
    error_set(error, ERROR_NOT_FOUND, "\"%s\" is in no system called \"%s\"", entity->name, system);
    return error_suggest(error, system, names);
}

Record *names_record(Store *store, Records *records, const char *row, GError **error)
{
    const char *colon = strchr(row, ':');
    if (!colon) {
        error_set(error, ERROR_USAGE, "\"%s\" does not name a row", row);
        error_hint(error, "Write SYSTEM:KEY, as in crm:12, or hub:ID.");
        return NULL;
    }
    g_autofree char *system = g_strndup(row, (size_t)(colon - row));
    Record *found = NULL;
    if (strcmp(system, "hub") == 0 ? !load_by_id(store, records, colon + 1, &found, error)
                                   : !load_by_key(store, records, system, value_of(colon + 1), &found, error))
        return NULL;
    if (!found) {
        error_set(error, ERROR_NOT_FOUND, "the hub knows no %s %s", records->entity->name, row);
        error_hint(error,
                   "A row is known once a cycle has imported it; `navette rejects` lists those that none could.");
    }
    return found;
}
