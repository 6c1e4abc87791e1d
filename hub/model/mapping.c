#include "hub/model/mapping.h"

#include "hub/base/error.h"
#include "hub/base/secret.h"

void mapping_free(Mapping *mapping)
{
    if (!mapping)
        return;
    for (size_t i = 0; i < mapping->n_systems; i++)
        g_clear_pointer(&mapping->systems[i].zone, g_time_zone_unref);
    arena_free(mapping->arena);
    g_free(mapping);
}

const System *mapping_system(const Mapping *mapping, const char *name)
{
    for (size_t i = 0; i < mapping->n_systems; i++)
        if (strcmp(mapping->systems[i].name, name) == 0)
            return &mapping->systems[i];
    return NULL;
}

const Entity *mapping_entity(const Mapping *mapping, const char *name)
{
    for (size_t i = 0; i < mapping->n_entities; i++)
        if (strcmp(mapping->entities[i]->name, name) == 0)
            return mapping->entities[i];
    return NULL;
}

const Field *entity_field(const Entity *entity, const char *name)
{
    for (size_t i = 0; i < entity->n_fields; i++)
        if (strcmp(entity->fields[i].name, name) == 0)
            return &entity->fields[i];
    return NULL;
}

const Binding *entity_binding(const Entity *entity, const System *system)
{
    for (size_t i = 0; i < entity->n_bindings; i++)
        if (entity->bindings[i].system == system)
            return &entity->bindings[i];
    return NULL;
}

bool binding_publishes(const Binding *binding)
{
    return binding->direction == DIRECTION_EXPORT && binding->system->is_stream;
}

bool binding_quotes(const Binding *binding, const Field *field)
{
    for (size_t i = 0; i < binding->n_computed; i++) {
        for (size_t k = 0; k < binding->computed[i].n_parts; k++) {
            if (binding->computed[i].parts[k].field == field)
                return true;
        }
    }
    return false;
}

bool system_password(const System *system, char **password, GError **error)
{
    *password = g_strdup(system->password);
    if (!system->password_file)
        return true;
    g_autoptr(GError) cause = NULL;
    if (!g_file_get_contents(system->password_file, password, NULL, &cause))
        return error_set(error, ERROR_SYSTEM, "could not read the password_file of \"%s\": %s", system->name,
                         cause->message);
    /* Editors end the line, and some start it with a byte-order mark. Spaces may be part of a password. */
    static const char mark[] = "\xef\xbb\xbf";
    if (g_str_has_prefix(*password, mark))
        memmove(*password, *password + strlen(mark), strlen(*password) - strlen(mark) + 1);
    (*password)[strcspn(*password, "\r\n")] = '\0';
    secret_register(*password);
    return true;
}

bool place_error(GError **error, Place place, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return error_set(error, ERROR_USAGE, "%s:%d:%d: error: %s", place.file, place.line, place.column, message);
}

void mapping_select(const Mapping *mapping, const Entity *const *only, bool *selected)
{
    g_autoptr(GPtrArray) due = g_ptr_array_new();
    for (size_t i = 0; only ? only[i] != NULL : i < mapping->n_entities; i++)
        g_ptr_array_add(due, (Entity *)(only ? only[i] : mapping->entities[i]));
    for (guint at = 0; at < due->len; at++) {
        const Entity *entity = due->pdata[at];
        for (size_t i = 0; i < entity->n_needs && !selected[entity->index]; i++)
            g_ptr_array_add(due, (Entity *)entity->needs[i]);
        selected[entity->index] = true;
    }
}
