/* The guard's reports, in words. */
#pragma once

#include "guard/link.h"
#include "plan/findings.h"

#define FIX_FOR_BLINDNESS                                                                                              \
    "run the sizer with Tika's user id and in its process namespace, under no AppArmor, SELinux or hidepid rule that " \
    "parts them; or start Tika through exec --guard"

/* A new string: the victim, its size, the others' sizes and the limit. */
char *news_of_kill(const Kill *kill, const Order *order);

/* Raises guard-blind and guard-cannot-help. */
void news_of_condition(const Condition *condition, const Order *order, Findings *findings);
