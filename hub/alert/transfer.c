#include "hub/alert/transfer.h"

/* Connecting includes a mail server's greeting, which Postfix's postscreen holds back for 6 s. */
enum { CONNECT_TIMEOUT_S = 10, TIMEOUT_S = 20 };

static size_t discard(const char *bytes G_GNUC_UNUSED, size_t size, size_t count, void *data G_GNUC_UNUSED)
{
    return size * count;
}

CURL *transfer_new(const char *url, const char *protocols)
{
    CURL *curl = curl_easy_init();
    g_assert(curl);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, protocols);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_S);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)TIMEOUT_S);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "navette/" NAVETTE_VERSION);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, discard);
    return curl;
}

CURLcode transfer_finish(CURL *curl, const char *what, GError **error)
{
    char detail[CURL_ERROR_SIZE] = "";
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail);
    CURLcode code = curl_easy_perform(curl);
    long reply = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &reply);
    curl_easy_cleanup(curl);
    if (code != CURLE_OK) {
        error_set(error, ERROR_SYSTEM, "%s: %s", what, *detail ? detail : curl_easy_strerror(code));
    } else if (reply / 100 != 2) {
        error_set(error, ERROR_SYSTEM, "%s: the server answered %ld", what, reply);
        code = CURLE_WEIRD_SERVER_REPLY;
    }
    return code;
}
