// Binds the loader's functions to their first versions. glibc 2.34 gave them new ones, and with those a program
// in a container with an older glibc would fail to start as soon as it preloads our library.
#pragma once

#include <dlfcn.h>

#if defined(__x86_64__)
#define IOLAUS_FIRST_VERSION(name) asm(".symver " #name "," #name "@GLIBC_2.2.5")
#else
#define IOLAUS_FIRST_VERSION(name) asm(".symver " #name "," #name "@GLIBC_2.17")
#endif

IOLAUS_FIRST_VERSION(dladdr);
IOLAUS_FIRST_VERSION(dlclose);
IOLAUS_FIRST_VERSION(dlerror);
IOLAUS_FIRST_VERSION(dlopen);
IOLAUS_FIRST_VERSION(dlsym);
