#include <leat/api.h>

const char *leat_version(void)
{
    return LEAT_VERSION;
}
