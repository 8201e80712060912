/* Where pip has put Lockstep, and so the packages of its extras. */
#ifndef LS_BASE_INSTALLED_H
#define LS_BASE_INSTALLED_H

/* The site-packages folder that holds this library, or NULL if it is not part of a Python package. */
const char *ls_site_packages(void);

#endif
