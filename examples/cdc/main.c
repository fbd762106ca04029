#include "cdc.h"
#include <leat/main.h>

int main(int argc, char **argv)
{
    return leat_main(cdc_topology(), argc, argv, NULL);
}
