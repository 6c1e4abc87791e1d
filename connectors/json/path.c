#include "connectors/json/path.h"

#define MAX_INDEX_DIGITS 3

static const char *path_after(const char *name, size_t size, const char *path)
{
    for (size_t i = 0; i < size; i++)
        if (!path[i] || path[i] != name[i])
            return NULL;
    if (path[size] == '.')
        return path + size + 1;
    return path[size] ? NULL : path + size;
}

const char *path_inside(Span name, const char *path)
{
    if (name.start[1] != *path && name.start[1] != '\\')
        return NULL;
    if (!memchr(name.start, '\\', name.size))
        return path_after(name.start + 1, name.size - 2, path);
    g_autofree char *plain = g_malloc(name.size);
    return path_after(plain, span_unescape(name, plain), path);
}

int path_index(const char *path, const char **rest)
{
    size_t digits = strspn(path, "0123456789");
    *rest = path_after(path, digits, path);
    return digits && digits <= MAX_INDEX_DIGITS && *rest ? (int)g_ascii_strtoll(path, NULL, 10) : -1;
}

Span path_follow(Span span, const char *path)
{
    if (!path || !*path)
        return span;
    const char *inside = NULL;
    int index = path_index(path, &inside);
    Span found = SPAN_ABSENT, name, value = SPAN_ABSENT;
    for (int i = 0; span_next(span, &name, &value); i++) {
        const char *rest = name.start ? path_inside(name, path) : i == index ? inside : NULL;
        Span candidate = rest ? path_follow(value, rest) : SPAN_ABSENT;
        if (candidate.start)
            found = candidate;
    }
    return found;
}
