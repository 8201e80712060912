/* A program that links us may have set a locale with decimal commas. Our files and settings have points. */
#ifndef LS_BASE_C_LOCALE_H
#define LS_BASE_C_LOCALE_H

#include <locale.h>

/* Makes this thread print and read numbers as C does. Give the result to uselocale() to undo that. */
locale_t ls_use_c_locale(void);

#endif
