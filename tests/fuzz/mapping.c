/* Any bytes are a mapping, or a mistake that is reported with its place. */
#include <glob.h>
#include <stdlib.h>

#include "hub/base/error.h"
#include "hub/mapping/load.h"
#include "tests/fuzz/fuzz.h"

/* The linker puts these two in place of the real ones: `include` finds no file, and secrets do not pile up. */
int __wrap_glob(const char *pattern, int flags, void *on_error, glob_t *found);
void __wrap_secret_register(const char *secret);

int __wrap_glob(const char *pattern G_GNUC_UNUSED, int flags G_GNUC_UNUSED, void *on_error G_GNUC_UNUSED,
                glob_t *found G_GNUC_UNUSED)
{
    return GLOB_NOMATCH;
}

void __wrap_secret_register(const char *secret G_GNUC_UNUSED)
{
}

static void check_mapping(const Mapping *mapping)
{
    size_t bindings = 0;
    for (size_t i = 0; i < mapping->n_entities; i++) {
        const Entity *entity = mapping->entities[i];
        g_assert(entity->index == i && mapping_entity(mapping, entity->name) == entity);
        for (size_t k = 0; k < entity->n_fields; k++) {
            const Field *field = &entity->fields[k];
            g_assert(entity_field(entity, field->name) == field);
            g_assert((field->type == TYPE_REF) == (field->target != NULL));
            g_assert((field->type == TYPE_CODE) == (field->codes != NULL));
        }
        for (size_t k = 0; k < entity->n_bindings; k++)
            g_assert(entity_binding(entity, entity->bindings[k].system) == &entity->bindings[k]);
        bindings += entity->n_bindings;
    }
    g_assert(bindings == mapping->n_bindings);
}

/* A stream has keys and rules of its own. Any other URL passes. */
__attribute__((constructor)) static void expect_connectors(void)
{
    static const char *const topics[] = {"kafka://", NULL}, *const others[] = {"sqlite:", "", NULL};
    static const ConnectorType stream = {.schemes = topics, .stream = true}, other = {.schemes = others};
    static const ConnectorType *const types[] = {&stream, &other, NULL};
    mapping_expect_connectors(types);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Mapping) mapping = mapping_parse("fuzz.yaml", (const char *)data, size, &error);
    if (mapping) {
        g_assert(!error);
        check_mapping(mapping);
    } else {
        g_assert(error_is(error, ERROR_USAGE) && g_str_has_prefix(error->message, "fuzz.yaml:"));
        g_assert(g_utf8_validate(error->message, -1, NULL));
    }
    return 0;
}
