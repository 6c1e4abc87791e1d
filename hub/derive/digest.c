#include "hub/derive/digest.h"

#include <xxhash.h>

Digest digest_of(Type type, Value value, uint64_t seed)
{
    if (type == TYPE_DECIMAL && memchr(value.data, '.', value.size)) {
        while (value.data[value.size - 1] == '0')
            value.size--;
        value.size -= value.data[value.size - 1] == '.';
    }
    XXH128_hash_t hash = XXH3_128bits_withSeed(value.data, value.size, seed * HASH_SPREAD);
    Digest digest;
    memcpy(&digest, &hash, sizeof digest);
    return digest;
}

static guint hash_of(const void *digest)
{
    return (guint)digest_head(digest);
}

static gboolean equal(const void *a, const void *b)
{
    return digest_compare(a, b) == 0;
}

GHashTable *digests_new(void)
{
    return g_hash_table_new_full(hash_of, equal, g_free, NULL);
}

bool digests_add(GHashTable *digests, const Digest *digest)
{
    return g_hash_table_add(digests, g_memdup2(digest, sizeof *digest));
}
