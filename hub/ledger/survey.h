/* For a follower that only looks at a few fields. */
#pragma once

#include "hub/ledger/ledger.h"
#include "hub/store/survey.h"

/* As ledger_follow(), but it shows the batch, of at most records_batch_size(). */
bool ledger_survey(Ledger *ledger, const char *name, const Survey *survey, GError **error);
