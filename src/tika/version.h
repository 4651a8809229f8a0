/* The releases of Tika that size themselves differently. */
#pragma once

typedef enum {
    TIKA_3,       /* and 2, which has the same watchdog */
    TIKA_4_EARLY, /* the alphas and betas of 4.0.0 */
    TIKA_4_0,
    TIKA_4_1,
    TIKA_4_3, /* and later */
    TIKA_NEWEST = TIKA_4_3,
} TikaVersion;

/* Reads 3, 4.1, latest, or an image tag or reference such as apache/tika:4.1.0-1-full. Returns 0, -EINVAL, or -ERANGE
 * for a release before 2. */
int tika_version_parse(const char *string, TikaVersion *version);

const char *tika_version_name(TikaVersion version);
