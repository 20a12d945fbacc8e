#include "support/lazy_library.h"

#include "support/error.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

static gpuc_status find_functions(const lazy_library *library) {
    void *handle = dlopen(library->file, RTLD_NOW | RTLD_LOCAL);
    size_t found = 0;
    for (; handle && found < library->function_count; found++) {
        void *address = dlsym(handle, library->functions[found].name);
        if (!address)
            break;
        memcpy(library->functions[found].pointer, &address, sizeof address);
    }
    if (found == library->function_count)
        return GPUC_OK;
    gpuc_status status = fail(GPUC_ERROR_UNSUPPORTED, "%s files need %s; install it so that %s can be loaded (%s)",
                              library->format, library->project, library->file, dlerror());
    if (handle)
        dlclose(handle);
    return status;
}

gpuc_status lazy_library_load(lazy_library *library) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    gpuc_status status = library->is_loaded ? GPUC_OK : find_functions(library);
    library->is_loaded = status == GPUC_OK;
    pthread_mutex_unlock(&lock);
    return status;
}
