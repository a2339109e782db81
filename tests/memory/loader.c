/* loader LIBRARY ARGUMENT...: runs the main function of a library that it loads, as Python might.
 */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    void *library = dlopen(argv[1], RTLD_NOW);
    if (!library) {
        fprintf(stderr, "%s\n", dlerror());
        return 1;
    }
    int (*run)(int, char **) = dlsym(library, "main");
    int status = run(argc - 1, argv + 1);
    dlclose(library);
    return status;
}
