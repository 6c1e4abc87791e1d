/* Cycles and rejects, for people. The documents are those of hub/service/sync.h and hub/service/rejects.h. */
#pragma once

#include "hub/cli/print.h"

char *report_totals(json_object *report); /* One line, freed with g_free. */

void report_print_flows(json_object *report); /* Those that did something. */
void report_print_paused(json_object *report);
void report_print_errors(json_object *report); /* With its warnings, to standard error. */
void report_print_causes(json_object *causes);
void report_print_step(json_object *step);
