#include "best_sellers.h"
#include <leat/main.h>

int main(int argc, char **argv)
{
    return leat_main(best_sellers_topology(), argc, argv, NULL);
}
