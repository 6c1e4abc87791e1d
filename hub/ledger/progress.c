#include "hub/ledger/progress.h"

#include "hub/base/clock.h"
#include "hub/base/json.h"
#include "hub/model/connector.h"

typedef enum { MEMBER_FLAG, MEMBER_NUMBER, MEMBER_TEXT } MemberKind;

#define MEMBER(kind, name)                                                                                             \
    {                                                                                                                  \
        MEMBER_##kind, #name, offsetof(Progress, name)                                                                 \
    }
static const struct {
    MemberKind kind;
    const char *name;
    size_t offset;
} members[] = {
    MEMBER(FLAG, met),          MEMBER(NUMBER, position_us),    MEMBER(NUMBER, expired_us),
    MEMBER(TEXT, bookmark),     MEMBER(FLAG, reread),           MEMBER(FLAG, has_echoes),
    MEMBER(FLAG, relink),       MEMBER(NUMBER, relink_id),      MEMBER(FLAG, outlived_hub),
    MEMBER(NUMBER, counter),    MEMBER(NUMBER, written),        MEMBER(FLAG, owes_receipt),
    MEMBER(FLAG, owes_witness), MEMBER(NUMBER, pending_parts),  MEMBER(FLAG, has_doubts),
    MEMBER(NUMBER, swept_id),   MEMBER(NUMBER, links),          MEMBER(NUMBER, newest_stamp_us),
    MEMBER(NUMBER, digest),     MEMBER(NUMBER, stray_links),    MEMBER(NUMBER, stray_digest),
    MEMBER(NUMBER, audited_us), MEMBER(NUMBER, audit_cost_us),  MEMBER(NUMBER, pruned_us),
    MEMBER(NUMBER, epoch),      MEMBER(TEXT, columns),          MEMBER(TEXT, revision),
    MEMBER(TEXT, table),        MEMBER(NUMBER, deletes_bucket), MEMBER(TEXT, reading),
    MEMBER(TEXT, writing),      MEMBER(TEXT, computed),
};

typedef struct {
    char text[24];
} FieldKey;

static FieldKey field_key(int64_t id)
{
    FieldKey key;
    g_snprintf(key.text, sizeof key.text, "%" G_GINT64_FORMAT, id);
    return key;
}

bool progress_read(Progress *progress, const Entity *entity, const int64_t *field_ids, Value note)
{
    *progress = (Progress){.field_epochs = g_new0(uint32_t, entity->n_fields),
                           .retypings = g_new0(Retyping, entity->n_fields),
                           .signatures = g_new0(char *, entity->n_fields)};
    if (value_is_null(note))
        return true;
    g_autoptr(json_object) root = json_tokener_parse(note.data);
    for (size_t i = 0; i < G_N_ELEMENTS(members); i++) {
        json_object *member = json_get(root, members[i].name);
        void *place = (char *)progress + members[i].offset;
        if (members[i].kind == MEMBER_FLAG)
            *(bool *)place = json_object_get_boolean(member);
        else if (members[i].kind == MEMBER_NUMBER)
            *(int64_t *)place = json_object_get_int64(member);
        else
            *(char **)place = g_strdup(json_object_get_string(member));
    }
    json_object *deletes = json_get(root, "deletes");
    for (size_t i = 0; i < MIN(json_count(deletes), DELETE_BUCKETS); i++)
        progress->deletes[i] = json_object_get_int64(json_at(deletes, i));
    json_object *fields = json_get(root, "fields");
    for (size_t i = 0; i < entity->n_fields; i++) {
        json_object *field = json_get(fields, field_key(field_ids[i]).text);
        progress->field_epochs[i] = (uint32_t)json_get_int(field, "epoch");
        progress->retypings[i] =
            (Retyping){(uint32_t)json_get_int(field, "retyped"), (Type)json_get_int(field, "former")};
        progress->signatures[i] = g_strdup(json_get_text(field, "signature"));
    }
    return fields != NULL;
}

char *progress_write(const Progress *progress, const Entity *entity, const int64_t *field_ids)
{
    g_autoptr(json_object) root = json_object_new_object();
    for (size_t i = 0; i < G_N_ELEMENTS(members); i++) {
        const void *place = (const char *)progress + members[i].offset;
        if (members[i].kind == MEMBER_FLAG && *(const bool *)place)
            json_put_bool(root, members[i].name, true);
        else if (members[i].kind == MEMBER_NUMBER && *(const int64_t *)place)
            json_put_int(root, members[i].name, *(const int64_t *)place);
        else if (members[i].kind == MEMBER_TEXT && *(char *const *)place)
            json_put(root, members[i].name, json_object_new_string(*(char *const *)place));
    }
    json_object *deletes = json_put_list(root, "deletes");
    for (size_t i = 0; progress->deletes_bucket && i < DELETE_BUCKETS; i++)
        json_put_int(deletes, NULL, progress->deletes[i]);
    json_object *fields = json_put_object(root, "fields");
    for (size_t i = 0; i < entity->n_fields; i++) {
        if (!progress->signatures[i])
            continue;
        json_object *field = json_put_object(fields, field_key(field_ids[i]).text);
        json_put_int(field, "epoch", progress->field_epochs[i]);
        if (progress->retypings[i].epoch) {
            json_put_int(field, "retyped", progress->retypings[i].epoch);
            json_put_int(field, "former", progress->retypings[i].former);
        }
        json_put(field, "signature", json_object_new_string(progress->signatures[i]));
    }
    return g_strdup(json_write(root));
}

void progress_clear(Progress *progress, const Entity *entity)
{
    for (size_t i = 0; progress->signatures && i < entity->n_fields; i++)
        g_free(progress->signatures[i]);
    g_free(progress->signatures);
    g_free(progress->field_epochs);
    g_free(progress->retypings);
    for (size_t i = 0; i < G_N_ELEMENTS(members); i++)
        if (members[i].kind == MEMBER_TEXT)
            g_free(*(char **)((char *)progress + members[i].offset));
    *progress = (Progress){0};
}

int64_t progress_count_deletes(Progress *progress, int64_t added, int64_t now_us)
{
    int64_t bucket = now_us / (5 * US_PER_MINUTE), total = added;
    int64_t age = CLAMP(bucket - progress->deletes_bucket, 0, DELETE_BUCKETS);
    for (int64_t i = DELETE_BUCKETS - 1; i >= 0; i--) {
        progress->deletes[i] = i >= age ? progress->deletes[i - age] : 0;
        total += progress->deletes[i];
    }
    progress->deletes_bucket = bucket;
    progress->deletes[0] += added;
    return total;
}

int64_t key_fingerprint(Value key)
{
    size_t sign = key.data[0] == '-', digits = strspn(key.data + sign, "0123456789");
    if (digits && digits <= 18 && sign + digits == key.size && (key.data[sign] != '0' || key.size == 1))
        return key_digest(value_to_int(key));
    return (int64_t)(value_hash(key, 0) % KEY_DIGEST_PRIME);
}
