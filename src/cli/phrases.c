#include "cli/phrases.h"

#include <math.h>
#include <stdio.h>

ls_phrase ls_counted(size_t count, const char *noun) {
    ls_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%zu %s%s", count, noun, count == 1 ? "" : "s");
    return phrase;
}

ls_phrase ls_duration(double seconds) {
    enum { MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR, LONGEST = 999 * DAY };
    const long whole = (long)fmin(seconds, LONGEST);

    ls_phrase phrase;
    if (whole < MINUTE)
        snprintf(phrase.text, sizeof phrase.text, "%.1fs", seconds);
    else if (whole < HOUR)
        snprintf(phrase.text, sizeof phrase.text, "%ldm%02lds", whole / MINUTE, whole % MINUTE);
    else if (whole < 4L * DAY)
        snprintf(phrase.text, sizeof phrase.text, "%ldh%02ldm", whole / HOUR, whole % HOUR / MINUTE);
    else if (whole < LONGEST)
        snprintf(phrase.text, sizeof phrase.text, "%ldd%02ldh", whole / DAY, whole % DAY / HOUR);
    else
        snprintf(phrase.text, sizeof phrase.text, "years");
    return phrase;
}

ls_phrase ls_rate(double per_second) {
    ls_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%.*f", (per_second < 10) + (per_second < 1), per_second);
    return phrase;
}
