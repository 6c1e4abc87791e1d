/* 96 bits that stand for a value. They are seeded by the hub, so that nobody outside can prepare two that collide. */
#pragma once

#include "hub/model/value.h"

typedef struct {
    unsigned char bytes[12];
} Digest; /* All zeros: none. */

/* Equal for values that mean the same, such as 1.0 and 1.00. `value` is not null. */
Digest digest_of(Type type, Value value, uint64_t seed);

/* Its first 64 bits, in the same order as digests. */
static inline uint64_t digest_head(const Digest *digest)
{
    uint64_t head = 0;
    memcpy(&head, digest, sizeof head);
    return GUINT64_FROM_BE(head);
}

static inline uint32_t digest_tail(const Digest *digest)
{
    uint32_t tail = 0;
    memcpy(&tail, digest->bytes + sizeof(uint64_t), sizeof tail);
    return GUINT32_FROM_BE(tail);
}

/* In the order of their bytes. */
static inline int digest_compare(const Digest *a, const Digest *b)
{
    if (digest_head(a) != digest_head(b))
        return digest_head(a) < digest_head(b) ? -1 : 1;
    return (digest_tail(a) > digest_tail(b)) - (digest_tail(a) < digest_tail(b));
}

static inline bool digest_is_none(const Digest *digest)
{
    return digest_compare(digest, &(Digest){0}) == 0;
}

static inline Value digest_value(const Digest *digest)
{
    return (Value){(const char *)digest, sizeof *digest};
}

/* A set that owns its digests. */
GHashTable *digests_new(void);
bool digests_add(GHashTable *digests, const Digest *digest); /* Whether it is new. */
