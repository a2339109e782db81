/* A shared library with zeroed data, for the dlclose path of release_paths.h. */
char loadable_data[1024 * 1024];
