/* The mapping file, as structs. Everything belongs to the Mapping and is read-only once it is loaded. */
#pragma once

#include "hub/model/value.h"

typedef struct Entity Entity;
typedef struct Binding Binding;
typedef struct Rule Rule;       /* hub/model/rule.h */
typedef struct Derived Derived; /* hub/model/derived.h */

typedef struct {
    const char *file;
    int line, column;
} Place;

typedef struct {
    const char *name, *value;
} Setting;

typedef enum { PAGING_NONE, PAGING_PAGE, PAGING_OFFSET, PAGING_CURSOR, PAGING_LINK } PagingStyle;

typedef struct {
    Setting *headers;
    size_t n_headers;
    PagingStyle paging;
    const char *page_parameter; /* Carries the page number, the offset or the cursor. */
    const char *size_parameter; /* Or NULL. */
    int page_size;
    const char *next;    /* Dotted path of the next cursor, or of the next page's URL, in a reply. */
    const char *results; /* Dotted path of the list in a reply; NULL if the reply is the list. */
    const char *record;  /* Dotted path of the row in a reply about one row; NULL if the reply is the row. */
    const char *user;    /* Basic authentication, with the system's password. */
    const char *token_url, *client_id, *client_secret, *scope; /* OAuth2 client credentials. */
    const char *ca_file;
    int concurrency; /* Requests in flight. */
} RestSettings;

typedef struct {
    const char *name, *was;
    size_t index;
    Place place;
    const char *url;      /* A relative sqlite: path is already resolved. May hold a password: never show it. */
    const char *password; /* Use system_password(). */
    const char *password_file;
    const char *timezone; /* NULL unless the file names one. */
    GTimeZone *zone;      /* NULL for UTC. */
    int64_t timeout_ms;
    bool paused;
    bool is_stream; /* As its connector says. */
    RestSettings rest;
    Setting *options; /* Kafka: passed to librdkafka. */
    size_t n_options;
} System;

typedef struct {
    const char *name;
    size_t n_codes;
    const char **codes;      /* The hub's. */
    const char ***spellings; /* [system index][code index]; never NULL. */
} CodeList;

typedef enum { POLICY_LATEST, POLICY_PRIORITY, POLICY_MANUAL } PolicyKind;

typedef struct {
    PolicyKind kind;
    const System **priority;
    size_t n_priority;
} Policy;

typedef struct {
    const char *name, *was;
    size_t index;
    Place place;
    Type type;
    const Entity *target;  /* TYPE_REF */
    const CodeList *codes; /* TYPE_CODE */
    Policy policy;         /* Its own, else the entity's. */
    bool derived;          /* Computed by the hub, as the reference that `unify` adds. No system is its source. */
} Field;

typedef struct {
    const Field **fields;
    size_t count;
} FieldList;

static inline bool field_list_has(FieldList list, const Field *field)
{
    for (size_t i = 0; i < list.count; i++)
        if (list.fields[i] == field)
            return true;
    return false;
}

#define SIMILAR_MAX_FIELDS 32 /* The search keeps a bit for each. */

typedef enum { DIRECTION_IMPORT = 1, DIRECTION_EXPORT = 2, DIRECTION_BOTH = 3 } Direction;

static inline const char *direction_name(Direction direction) /* Of one way. */
{
    return direction == DIRECTION_IMPORT ? "import" : "export";
}

typedef struct {
    const char *column;
    Place place;
    Value *values;
    size_t n_values;
    bool negated;
} Filter;

typedef struct {
    const char *name, *table, *on, *changed;
    Place place;
    Filter *where;
    size_t n_where;
} Join;

typedef struct {
    const char *table, *key, *value;
    Place place;
} Lookup;

/* Where one system keeps one field. */
typedef struct {
    const char *column; /* NULL if the system does not hold the field. Without the join's name. */
    Place place;
    const Join *join;
    const char *scale; /* A positive decimal, or NULL. */
    Value *none;       /* Spellings of null; the first is written. */
    size_t n_none;
    Direction direction; /* Its own, narrowed by the binding's. */
    const Lookup *lookup;
} Source;

typedef struct {
    const char *text;   /* Literal text, or NULL for a field. */
    const Field *field; /* Of this entity. */
    const Field *then;  /* Of `field`'s target, for {company.name}; or NULL. */
} TemplatePart;

typedef struct {
    const char *column;
    Place place;
    TemplatePart *parts;
    size_t n_parts;
} Computed;

typedef enum { GENERATE_CONSTANT, GENERATE_NOW, GENERATE_UUID, GENERATE_KEY } Generate;

typedef struct {
    const char *column;
    Place place;
    Generate generate;
    Value constant;
} OnInsert;

typedef struct {
    const char *column; /* NULL if deletes are real. */
    Place place;
    Value value, alive;
    bool stamped; /* The mark is the time of the delete, so anything but `alive` counts; `value` is unused. */
} SoftDelete;

typedef enum { ON_DELETE_DELETE, ON_DELETE_CASCADE, ON_DELETE_KEEP } OnDelete;

struct Binding {
    const Entity *entity;
    const System *system;
    size_t index;  /* Among the entity's bindings. */
    size_t number; /* Among all of the mapping's. */
    Place place, table_place, key_place, changed_place;
    const char *table;
    const char **key; /* None given: the primary key. */
    size_t n_key;
    const char *changed;
    const char *since; /* REST: the query parameter that filters on `changed`. */
    Source *sources;   /* One per field of the entity. */
    Direction direction;
    bool create;
    const Rule *create_rule;
    Filter *where;
    size_t n_where;
    Join *joins;
    size_t n_joins;
    Computed *computed;
    size_t n_computed;
    OnInsert *on_insert;
    size_t n_on_insert;
    SoftDelete deleted;
    OnDelete on_delete;
};

struct Entity {
    const char *name, *was;
    size_t index; /* In Mapping.entities. */
    Place place;
    Field *fields;
    size_t n_fields;
    Binding *bindings; /* In the order of Mapping.systems. */
    size_t n_bindings;
    FieldList *match; /* Alternatives, in order. */
    size_t n_match;
    bool match_none;
    FieldList similar;
    int64_t max_deletes;      /* A count; or -1 when the limit is a share. */
    double max_deletes_share; /* 0.1 for 10%. */
    bool append_only;
    int64_t retain_ms; /* 0: for ever. */
    const Derived *derived;
    const Entity **needs; /* The others that it refers to, derives from, or reads in a rule. */
    size_t n_needs;
    size_t group; /* Equal for entities joined by references, rules or derivation. */
};

typedef struct {
    int64_t drift_ms; /* 0 if unset. */
    int64_t repeat_ms;
    const char *smtp, *user, *password, *from, *ca_file;
    const char **to;
    size_t n_to;
    const char *webhook, *heartbeat;
} Alerts;

/* How long the hub keeps each of these. Never 0: `forever` is a hundred years. */
typedef struct {
    int64_t history_ms, conflicts_ms, cycles_ms, deleted_ms;
} Retention;

#define AUDIT_AUTO (-1)
#define AUDIT_NEVER (-2)

typedef struct {
    Arena *arena;
    const char *path; /* As the user gave it. */
    const char *hub;  /* A URL, with a relative sqlite: path resolved. May hold a password: never show it. */
    System *systems;  /* In alphabetical order. */
    size_t n_systems;
    CodeList *codes;
    size_t n_codes;
    /* Parents before children, and sources before what derives from them. A reference whose target's index is not
     * below its own entity's is a self reference or closes a loop. */
    Entity **entities;
    size_t n_entities;
    size_t n_bindings;
    Alerts alerts;
    Retention retention;
    int64_t audit_ms;
    uint64_t fingerprint; /* Of the bytes of every file that was read. */
} Mapping;

void mapping_free(Mapping *mapping);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Mapping, mapping_free)

/* Each gives NULL if there is none. */
const System *mapping_system(const Mapping *mapping, const char *name);
const Entity *mapping_entity(const Mapping *mapping, const char *name);
const Field *entity_field(const Entity *entity, const char *name);
const Binding *entity_binding(const Entity *entity, const System *system);

/* Sets `selected[entity->index]` for `only` (up to a NULL; NULL for all) and for all that they need. */
void mapping_select(const Mapping *mapping, const Entity *const *only, bool *selected);

/* Whether it exports to a stream. A message is keyed by its record's hub id, so a reference is a hub id there too. */
bool binding_publishes(const Binding *binding);

/* Whether a template of its computed columns reads this field of its own entity. */
bool binding_quotes(const Binding *binding, const Field *field);

/* From `password`, or read afresh from `password_file`; registered as a secret. `*password` is NULL if neither is
 * set, and the caller frees it. */
bool system_password(const System *system, char **password, GError **error);

/* Sets an ERROR_USAGE whose message starts "FILE:LINE:COLUMN: error: ". Returns false. */
bool place_error(GError **error, Place place, const char *format, ...) G_GNUC_PRINTF(3, 4);
