// The calls that take options, as symbols of the library: for programs that were built against 0.1,
// and for languages that bind by name. They read only the first two fields of lull_options.
#define LULL_WITH_OPTIONS extern "C" __attribute__((visibility("default")))
#define LULL_OPTIONS_SIZE (sizeof(double) + sizeof(lull_id))
#include <lull/lull.h>
