/* What an alert says: what is stuck, since when, why, and what mends it. Short paragraphs and no table, for a phone. */
#pragma once

#include "hub/alert/alert.h"

/* No control character but the body's line feeds, and no secret. */
typedef struct {
    bool recovered, is_test;
    char *headline; /* Names no value from any row. */
    char *subject;
    GString *body;
} Message;

Message *message_of_trouble(const Situation *situation);
Message *message_of_recovery(const Situation *situation, int64_t opened_us, const char *trouble);
Message *message_of_test(const Situation *situation);
void message_free(Message *message);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Message, message_free)
