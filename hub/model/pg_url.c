#include "hub/model/pg_url.h"

#include <libpq-fe.h>
#include <string.h>

#include "hub/base/secret.h"

/* libpq's complaints about a URL quote it, and a password with an @ or a / in it would be quoted as a host. */
bool pg_url_vet(const char *url, ErrorCode code, const char *subject, GError **error)
{
    const char *rest = strstr(url, "://") + strlen("://");
    const char *after_user = rest + strcspn(rest, "@/");
    bool stray = *after_user && memchr(after_user + 1, '@', strcspn(after_user + 1, "="));
    PQconninfoOption *options = stray ? NULL : PQconninfoParse(url, NULL);
    if (!options) {
        error_set(error, code, "%s is not one that libpq can read", subject);
        return error_hint(error, "Write postgresql://USER@HOST:PORT/DATABASE, with %%XX for special characters, and "
                                 "only libpq's parameters after a ?.");
    }
    for (const PQconninfoOption *option = options; option->keyword; option++)
        if (g_str_has_suffix(option->keyword, "password"))
            secret_register(option->val);
    PQconninfoFree(options);
    return true;
}
